/* The commands that only look, and the report that shows all of the state after each step. */
#include "model.h"

#include <stdio.h>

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

/* In whole milliseconds, rounded up. */
static double seconds_until(const struct model *model, nanos deadline)
{
    nanos left = elapsed(model->now, deadline) + MILLISECOND - 1;
    return SECONDS(left - left % MILLISECOND);
}

static void add_identity(struct model *model, const struct model_job *job, struct buffer *data,
                         const char *indent)
{
    buffer_printf(data, "id: %" PRIu64 "\n%stube: %s\n%sstate: %s\n%spri: %u\n%s", job->id, indent,
                  job->tube->name, indent, job_state_name(job->state).data, indent, job->priority,
                  indent);
    add(data, "age", (model->now - job->created) / SECOND);
}

static void add_history(struct model *model, const struct model_job *job, struct buffer *data,
                        const char *in)
{
    const struct model_past *past = &job->past;
    const struct model_tags *tags = &job->tags;

    if (job->holder)
        buffer_printf(data, "%sconnection: %" PRIu64 "\n%sheld-for: %u\n", in, job->holder->id, in,
                      (unsigned)((model->now - job->since) / SECOND));
    if (past->origin)
        buffer_printf(data, "%sorigin: %s\n", in, past->origin->name);
    if (past->failure)
        buffer_printf(data, "%scause: %s\n%sfailed-ago: %u\n", in,
                      job_failure_name(past->failure).data, in,
                      (unsigned)((model->now - past->failed_at) / SECOND));
    if (past->failed_by)
        buffer_printf(data, "%sfailed-by: \"peer-%" PRIu64 "\"\n", in, past->failed_by);
    if (past->note)
        buffer_printf(data, "%snote: \"%c\"\n", in, past->note);
    if (tags->key)
        buffer_printf(data, "%skey: k%d\n%skey-lasts: %g\n", in, tags->key, in,
                      SECONDS(tags->key_span));
    if (tags->concurrency_key)
        buffer_printf(data, "%sconcurrency-key: c%d\n%sconcurrency-limit: %u\n", in,
                      tags->concurrency_key, in, model->concurrency_limits[tags->concurrency_key]);
    if (tags->group)
        buffer_printf(data, "%sgroup: g%d\n", in, tags->group);
    if (tags->after)
        buffer_printf(data, "%safter: g%d\n", in, tags->after);
}

static const char *blocker_of(struct model *model, const struct model_job *job)
{
    if (job->state != JOB_READY)
        return job->tags.after ? "group" : NULL;
    if (model_is_paused(job->tube))
        return "pause";
    if (model_limit(model, job))
        return model_limit(model, job);
    for_each_client (client, model) {
        if (client->is_worker && model_watches(client, job->tube))
            return NULL;
    }
    return "no-workers";
}

static void add_job(struct model *model, const struct model_job *job, struct buffer *data,
                    bool in_full)
{
    add_identity(model, job, data, "");
    add(data, "delay", job->delay / SECOND);
    add(data, "ttr", job->ttr);
    add(data, "time-left", time_left(model, job->deadline));
    add(data, "file", 0);
    for (int i = 0; i < (in_full ? JOB_COUNTER_COUNT : JOB_ATTEMPTS); i++)
        add(data, job_counter_name(i).data, job->past.counts[i]);
    if (!in_full)
        return;
    add_history(model, job, data, "");
    if (blocker_of(model, job))
        buffer_printf(data, "blocked-by: %s\n", blocker_of(model, job));
}

static void add_tube(struct model *model, const struct model_tube *tube, struct buffer *data)
{
    unsigned urgent = 0, users = 0, watchers = 0, waiters = 0;

    for_each_job (job, model)
        urgent +=
            model_is_in(job, tube, WITH_LANES) && job->state == JOB_READY && job->priority < 1024;
    for_each_client (client, model) {
        users += client->used == tube;
        watchers += client->watch_turns[tube->index] > 0;
        waiters += client->watch_turns[tube->index] && client->wait.turn;
    }
    add(data, "current-jobs-urgent", urgent);
    add(data, "current-jobs-ready", model_count(model, tube, WITH_LANES, JOB_READY));
    add(data, "current-jobs-reserved", model_count(model, tube, WITH_LANES, JOB_RESERVED));
    add(data, "current-jobs-delayed", model_count(model, tube, WITH_LANES, JOB_DELAYED));
    add(data, "current-jobs-buried", model_count(model, tube, WITH_LANES, JOB_BURIED));
    add(data, "total-jobs", tube->life.total_jobs);
    add(data, "current-using", users);
    add(data, "current-watching", watchers);
    add(data, "current-waiting", waiters);
    add(data, "cmd-delete", tube->life.deletes);
    add(data, "cmd-pause-tube", tube->life.pauses);
    add(data, "pause", tube->life.pause / SECOND);
    add(data, "pause-time-left", time_left(model, tube->life.paused_until));
}

static void add_policy(const struct model_tube *tube, struct buffer *data)
{
    static const char *const counters[] = {"exhausted", "expired", "deduplicated", "refused"};

    for (int key = 0; key < POLICY_KEY_COUNT; key++)
        buffer_printf(data, "%s: %s\n", model_policy_keys[key],
                      model_policy_value(&tube->policy, key).text);
    for (int i = 0; i < POLICY_COUNTER_COUNT; i++)
        add(data, counters[i], tube->life.policy_counts[i]);
}

struct group_text {
    char text[128];
};

static struct group_text group_text(struct model *model, int group, const char *in)
{
    unsigned pending = model_members(model, group, ANY_STATE), waiting = 0;
    struct group_text result;

    for_each_job (job, model)
        waiting += job->tags.after == group;
    sprintf(result.text,
            "name: g%d\n%spending: %u\n%sburied: %u\n%scomplete: %s\n%swaiting-jobs: %u\n", group,
            in, pending, in, model_members(model, group, JOB_BURIED), in,
            pending > 0 ? "false" : "true", in, waiting);
    return result;
}

/* Lists the tubes that have a turn, in that order. */
static void add_tube_list(struct buffer *data, const struct moment moments[MODEL_TUBES])
{
    int places[MODEL_TUBES] = {0};

    for (int i = 0; i < MODEL_TUBES; i++) {
        for (int j = 0; j < MODEL_TUBES; j++)
            places[i] += moments[j].turn == moments[i].turn ? moments[j].place < moments[i].place
                                                            : moments[j].turn < moments[i].turn;
    }
    for (int place = 0; place < MODEL_TUBES; place++) {
        for (int i = 0; i < MODEL_TUBES; i++) {
            if (moments[i].turn && places[i] == place)
                buffer_printf(data, "- %s\n", model_names[i]);
        }
    }
}

#define DATA_START "OK ?\r\n---\n"

void model_report(struct model *model, struct model_client *client)
{
    struct buffer *input = &client->peer->input, *data = &client->expected;
    struct moment made[MODEL_TUBES];

    /* Only the model's jobs: any other that the server has shows in the tubes' counts. */
    for_each_job (job, model) {
        buffer_printf(input, "describe-job %" PRIu64 "\r\n", job->id);
        buffer_add_string(data, DATA_START);
        add_job(model, job, data, true);
        buffer_add_string(data, "\r\n");
    }
    for_each_tube (tube, model)
        made[tube->index] = tube->life.made;
    buffer_add_string(input, "list-tubes\r\n");
    buffer_add_string(data, DATA_START);
    add_tube_list(data, made);
    buffer_add_string(data, "\r\n");

    for_each_tube (tube, model) {
        if (!tube->life.made.turn)
            continue;
        buffer_printf(input, "stats-policy %s\r\nstats-tube %s\r\n", tube->name, tube->name);
        buffer_printf(data, DATA_START "name: %s\n", tube->name);
        add_policy(tube, data);
        buffer_printf(data, "\r\n" DATA_START "name: %s\n", tube->name);
        add_tube(model, tube, data);
        buffer_add_string(data, "\r\n");
    }
    for (int group = 1; group <= MODEL_NAMES; group++) {
        buffer_printf(input, "stats-group g%d\r\n", group);
        buffer_printf(data, DATA_START "%s\r\n", group_text(model, group, "").text);
    }
    sim_settle(&model->sim);
}

COMMAND(stats_job)
{
    SEND("stats-job %" PRIu64, action->id);
    const struct model_job *job = model_job_in(model, action, UNRESERVED | 1 << JOB_RESERVED);
    if (!job)
        return;
    REPLY(DATA_START);
    add_job(model, job, &action->client->expected, false);
    REPLY("\r\n");
}

COMMAND(peek)
{
    SEND("peek %" PRIu64, action->id);
    const struct model_job *job = model_job_in(model, action, UNRESERVED | 1 << JOB_RESERVED);
    if (job)
        model_show(action->client, "FOUND", job);
}

/* Ready jobs that wait for their keys may be passed over, and any lane may be next. */
static bool may_be_head(struct model *model, const struct model_job *job, struct model_job **queue)
{
    for (; *queue != job; queue++) {
        bool is_passed = job->state == JOB_READY
                             ? (*queue)->tube != job->tube || model_key_is_busy(model, *queue)
                             : (*queue)->tube != job->tube && job->tags.after;
        if (!is_passed || (job->state == JOB_DELAYED && !(*queue)->tags.after))
            return false;
    }
    return true;
}

COMMAND(peek_head)
{
    struct model_job *jobs[MODEL_JOBS];
    enum job_state state = action->state == JOB_RESERVED ? JOB_READY : action->state;
    unsigned count =
        model_list(model, action->client->used, WITH_LANES, state, model_by_queue, jobs);
    unsigned head = 0;

    SEND("peek-%s", job_state_name(state).data);
    for (unsigned i = 0; i < count; i++) {
        if (jobs[i]->id == model_heard_number(action->client, "FOUND ", 0) &&
            may_be_head(model, jobs[i], jobs))
            head = i;
    }
    if (model_found(action, count > 0))
        model_show(action->client, "FOUND", jobs[head]);
}

COMMAND(list_watched)
{
    struct moment watched[MODEL_TUBES] = {0};

    SEND("list-tubes-watched");
    for (int i = 0; i < MODEL_TUBES; i++)
        watched[i].turn = action->client->watch_turns[i];
    REPLY(DATA_START);
    add_tube_list(&action->client->expected, watched);
    REPLY("\r\n");
}

static void expect_page(struct model *model, const struct action *action, struct model_job **jobs,
                        unsigned count)
{
    REPLY(DATA_START "next: 0\njobs:%s\n", count > 0 ? "" : " []");
    for (unsigned i = 0; i < count; i++) {
        const struct model_job *job = jobs[i];
        REPLY("- ");
        add_identity(model, job, &action->client->expected, "  ");
        REPLY("  size: 1\n  reserves: %u\n  ttr: %u\n  time-left: %.9g\n",
              job->past.counts[JOB_RESERVES], job->ttr, seconds_until(model, job->deadline));
        for (int counter = JOB_RESERVES + 1; counter < JOB_COUNTER_COUNT; counter++) {
            if (job->past.counts[counter] > 0)
                REPLY("  %s: %u\n", job_counter_name(counter).data, job->past.counts[counter]);
        }
        add_history(model, job, &action->client->expected, "  ");
    }
    REPLY("\r\n");
}

/* With the flag, only the jobs that have the action's body. */
COMMAND(list_or_find_jobs)
{
    struct model_job *jobs[MODEL_JOBS];
    const char *state = job_state_name(action->state).data;
    unsigned count = model_list(model, action->tube, ALONE, action->state, model_by_arrival, jobs);
    unsigned kept = 0;

    if (action->flag)
        SEND("find-jobs %s %s 1000 0 1\r\n%c", action->tube->name, state, action->body);
    else
        SEND("list-jobs %s %s 1000", action->tube->name, state);
    for (unsigned i = 0; i < count; i++) {
        if (!action->flag || jobs[i]->body == action->body)
            jobs[kept++] = jobs[i];
    }
    if (model_found(action, action->tube->life.made.turn > 0))
        expect_page(model, action, jobs, kept);
}

COMMAND(scan_jobs)
{
    struct model_job *jobs[MODEL_JOBS];
    unsigned count = 0;

    SEND("scan-jobs 1000 %" PRIu64, action->id);
    for_each_job (job, model) {
        if (job->id >= action->id)
            jobs[count++] = job;
    }
    expect_page(model, action, jobs, count);
}

COMMAND(list_lanes)
{
    struct model_items items = {.count = 0};

    SEND("list-lanes %s 1000", action->tube->name);
    if (!model_found(action, action->tube->life.made.turn > 0))
        return;
    for_each_tube (lane, model) {
        struct model_job *ready[MODEL_JOBS];
        if (!lane->life.made.turn || (lane != action->tube && lane->parent != action->tube))
            continue;
        unsigned count = model_list(model, lane, ALONE, JOB_READY, model_by_queue, ready);
        char oldest[16] = "?";
        if (!model_head_is_open(model, lane))
            sprintf(oldest, "%u",
                    count > 0 ? (unsigned)((model->now - ready[0]->since) / SECOND) : 0);
        model_add_item(&items,
                       "- name: %s\n  weight: %u\n  ready: %u\n  delayed: %u\n  reserved: %u\n"
                       "  buried: %u\n  oldest: %s\n  worked: ?\n",
                       lane->name, (unsigned)max(lane->policy.values[POLICY_WEIGHT], 1), count,
                       model_count(model, lane, ALONE, JOB_DELAYED),
                       model_count(model, lane, ALONE, JOB_RESERVED),
                       model_count(model, lane, ALONE, JOB_BURIED), oldest);
    }
    model_expect_items(action->client, "next: 0\nlanes:", &items);
}

COMMAND(list_groups)
{
    struct model_items items = {.count = 0};

    SEND("list-groups 1000");
    for (int group = 1; group <= MODEL_NAMES; group++) {
        if (model_members(model, group, ANY_STATE) > 0)
            model_add_item(&items, "- %s", group_text(model, group, "  ").text);
    }
    model_expect_items(action->client, "next: 0\ngroups:", &items);
}

COMMAND(scan_keys)
{
    struct model_items items = {.count = 0};

    SEND("scan-keys 1000");
    for_each_tube (tube, model) {
        for (int key = 1; key <= MODEL_NAMES; key++) {
            const struct model_remembered_key *remembered = &tube->remembered_keys[key];
            if (remembered->until > model->now)
                model_add_item(&items, "- tube: %s\n  key: k%d\n  id: %s\n  time-left: %g\n",
                               tube->name, key, model_remembered_id(remembered),
                               seconds_until(model, remembered->until));
        }
    }
    model_expect_items(action->client, "next: 0\nkeys:", &items);
}

const struct model_command model_listing_commands[] = {
    {1, stats_job}, {1, peek},       {6, peek_head},   {1, list_watched}, {4, list_or_find_jobs},
    {1, scan_jobs}, {2, list_lanes}, {1, list_groups}, {1, scan_keys},    {0},
};
