/* The replies that show the model's state. */
#include "model.h"

#include <inttypes.h>

const char *const model_policy_names[POLICY_KEY_COUNT] = {
    "max-attempts", "dead-letter", "backoff", "backoff-max", "max-jobs",
    "max-reserved", "rate",        "ttl",     "unique",
};

void model_write_policy(struct buffer *buffer, enum policy_key key, uint64_t value,
                        const char *dead_letter)
{
    if (value == 0 || key == POLICY_UNIQUE)
        buffer_add_string(buffer, value ? "on" : "off");
    else if (key == POLICY_DEAD_LETTER)
        buffer_add_string(buffer, dead_letter);
    else if (key == POLICY_BACKOFF || key == POLICY_BACKOFF_MAX || key == POLICY_TTL)
        buffer_add_seconds(buffer, value);
    else
        buffer_add_number(buffer, value);
}

void model_reply_data(struct buffer *replies, struct buffer *data)
{
    buffer_printf(replies, "OK %zu\r\n---\n", buffer_length(data) + 4);
    buffer_add_text(replies, buffer_text(data));
    buffer_add_string(replies, "\r\n");
    buffer_free(data);
}

void model_reply_tubes(struct buffer *replies, const uint64_t turns[MODEL_TUBES])
{
    struct buffer data = buffer_new(replies->memory);

    for (int place = 0; place < MODEL_TUBES; place++) {
        for (int i = 0; i < MODEL_TUBES; i++) {
            int ahead = 0;
            for (int j = 0; j < MODEL_TUBES; j++)
                ahead += turns[j] < turns[i];
            if (turns[i] && ahead == place)
                buffer_printf(&data, "- %s\n", model_tube_names[i]);
        }
    }
    model_reply_data(replies, &data);
}

static void add(struct buffer *data, const char *key, uint64_t value)
{
    buffer_add_string(data, key);
    buffer_add_string(data, ": ");
    buffer_add_number(data, value);
    buffer_add_string(data, "\n");
}

static uint64_t time_left(const struct model *model, nanos deadline)
{
    return deadline > model->now ? (deadline - model->now - 1) / SECOND : 0;
}

static void describe_job(struct model *model, const struct model_job *job, struct buffer *data)
{
    static const char *const states[] = {"ready", "delayed", "reserved", "buried"};

    add(data, "id", job->id);
    buffer_printf(data, "tube: %s\nstate: %s\n", model_tube_names[model_index(model, job->tube)],
                  states[job->state]);
    add(data, "pri", job->priority);
    add(data, "age", (model->now - job->created) / SECOND);
    add(data, "delay", job->delay / SECOND);
    add(data, "ttr", job->ttr);
    add(data, "time-left", time_left(model, job->deadline));
    add(data, "file", 0);
    add(data, "reserves", job->counts.reserves);
    add(data, "timeouts", job->counts.timeouts);
    add(data, "releases", job->counts.releases);
    add(data, "buries", job->counts.buries);
    add(data, "kicks", job->counts.kicks);
}

static void describe_tube(struct model *model, const struct model_tube *tube, struct buffer *data)
{
    unsigned urgent = 0, users = 0, watchers = 0, waiters = 0;

    model_for_each_job (job, model)
        urgent += job->tube == tube && job->state == JOB_READY && job->priority < 1024;
    for (int i = 0; i < MODEL_CLIENTS; i++) {
        bool watches = model->clients[i].watch_turns[model_index(model, tube)];
        users += model->clients[i].used == tube;
        watchers += watches;
        waiters += watches && model->clients[i].wait_turn;
    }
    add(data, "current-jobs-urgent", urgent);
    add(data, "current-jobs-ready", model_count(model, tube, JOB_READY));
    add(data, "current-jobs-reserved", model_count(model, tube, JOB_RESERVED));
    add(data, "current-jobs-delayed", model_count(model, tube, JOB_DELAYED));
    add(data, "current-jobs-buried", model_count(model, tube, JOB_BURIED));
    add(data, "total-jobs", tube->total_jobs);
    add(data, "current-using", users);
    add(data, "current-watching", watchers);
    add(data, "current-waiting", waiters);
    add(data, "cmd-delete", tube->deletes);
    add(data, "cmd-pause-tube", tube->pauses);
    add(data, "pause", tube->pause / SECOND);
    add(data, "pause-time-left", time_left(model, tube->paused_until));
}

static void describe_policy(struct model *model, const struct model_tube *tube, struct buffer *data)
{
    int dead_letter = tube->dead_letter ? model_index(model, tube->dead_letter) : 0;

    for (int key = 0; key < POLICY_KEY_COUNT; key++) {
        buffer_add_string(data, model_policy_names[key]);
        buffer_add_string(data, ": ");
        model_write_policy(data, key, tube->policy[key], model_tube_names[dead_letter]);
        buffer_add_string(data, "\n");
    }
    add(data, "exhausted", tube->counts.exhausted);
    add(data, "expired", tube->counts.expired);
    add(data, "deduplicated", tube->counts.deduplicated);
    add(data, "refused", tube->counts.refused);
}

void model_report(struct model *model, struct buffer *commands, struct buffer *replies)
{
    struct buffer data = buffer_new(replies->memory);
    uint64_t turns[MODEL_TUBES];

    for (int i = 0; i < MODEL_TUBES; i++) {
        const char *name = model_tube_names[i];
        turns[i] = model->tubes[i].turn;
        if (!turns[i])
            continue;
        buffer_printf(commands, "stats-tube %s\r\nstats-policy %s\r\n", name, name);
        for (int part = 0; part < 2; part++) {
            buffer_printf(&data, "name: %s\n", name);
            (part == 0 ? describe_tube : describe_policy)(model, &model->tubes[i], &data);
            model_reply_data(replies, &data);
        }
    }
    buffer_add_string(commands, "list-tubes\r\n");
    model_reply_tubes(replies, turns);

    /* The counts above would show a job too many. */
    model_for_each_job (job, model) {
        if (!job->tube)
            continue;
        buffer_printf(commands, "stats-job %" PRIu64 "\r\n", job->id);
        describe_job(model, job, &data);
        model_reply_data(replies, &data);
    }
}
