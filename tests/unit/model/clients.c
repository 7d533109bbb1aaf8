/* What producers and workers do. Whatever follows from a command is left to model_settle. */
#include "model.h"

#include <stdio.h>

/* Of several, the one that the server named. */
static struct model_job *find_repeated(struct model *model, const struct action *action,
                                       bool (*repeats)(const struct model_job *,
                                                       const struct action *))
{
    uint64_t answer = model_heard_number(action->client, "INSERTED ", 0);
    struct model_job *repeated = NULL;

    for_each_job (job, model) {
        if (job->tube == action->client->used && repeats(job, action) &&
            (!repeated || job->id == answer))
            repeated = job;
    }
    return repeated;
}

static bool repeats_key(const struct model_job *job, const struct action *action)
{
    return action->tags.key && job->tags.key == action->tags.key;
}

static bool repeats_body(const struct model_job *job, const struct action *action)
{
    const struct model_tags *tags = &action->tags;
    return job->tube->policy.values[POLICY_UNIQUE] && job->body == action->body &&
           (job->state == JOB_READY || job->state == JOB_DELAYED) && !job->tags.after &&
           !tags->group && !tags->after && tags->concurrency_key == job->tags.concurrency_key;
}

/* A job that gains by it goes to the end of its listing. */
static void merge(struct model *model, struct model_job *job, const struct action *action)
{
    bool has_ttl = job->tube->policy.values[POLICY_TTL];

    if (has_ttl || action->priority < job->priority)
        job->entered = (struct moment){model->turn, 0};
    job->priority = min(job->priority, action->priority);
    if (model->now + action->seconds < job->deadline) {
        job->delay = action->seconds;
        model_place_at(model, job, model->now + job->delay);
    }
    if (has_ttl || (job->ttl_start > model->now && job->entered.turn == model->turn))
        job->ttl_start = max(model->now, job->deadline);
}

enum { BY_SAME_IMPORTER = 1, BY_ANOTHER = 2 };

/* Who has brought the action's key into the tube: a bit for each of those. */
static unsigned key_origins(struct model *model, const struct action *action)
{
    const struct model_client *client = action->client;
    const struct model_remembered_key *remembered =
        &client->used->remembered_keys[action->tags.key];
    unsigned origins = 0;

    for_each_job (job, model) {
        if (job->tube == client->used && repeats_key(job, action))
            origins |= job->importer == client->id ? BY_SAME_IMPORTER : BY_ANOTHER;
    }
    if (origins || remembered->until <= model->now)
        return origins;
    if (remembered->job_id == 0)
        return BY_SAME_IMPORTER | BY_ANOTHER;
    return remembered->importer == client->id ? BY_SAME_IMPORTER : BY_ANOTHER;
}

static bool answer_repeat(struct model *model, const struct action *action, bool is_import)
{
    static const char *const states[] = {"READY", "DELAYED", "RESERVED", "BURIED"};
    const struct model_remembered_key *remembered =
        &action->client->used->remembered_keys[action->tags.key];
    struct model_job *job;

    if (is_import && (action->past.origin || key_origins(model, action) == BY_SAME_IMPORTER))
        return false;
    if ((job = find_repeated(model, action, repeats_key))) {
        REPLY("INSERTED %" PRIu64 " %s\r\n", job->id, states[job->state]);
    } else if (remembered->until > model->now) {
        REPLY("INSERTED %s DELETED\r\n", model_remembered_id(remembered));
    } else if (!is_import && (job = find_repeated(model, action, repeats_body))) {
        merge(model, job, action);
        REPLY("INSERTED %" PRIu64 "\r\n", job->id);
    } else {
        return false;
    }
    return true;
}

static bool is_full(struct model *model, const struct model_tube *tube)
{
    for (; tube; tube = tube->parent) {
        uint64_t limit = tube->policy.values[POLICY_MAX_JOBS];
        if (limit > 0 && model_count(model, tube, WITH_LANES, ANY_STATE) >= limit)
            return true;
    }
    return false;
}

/* Whether group `from` is `to`, or cannot finish before it. */
static bool waits_for(struct model *model, int from, int to)
{
    bool waits = from == to;
    for_each_job (job, model)
        waits |=
            job->tags.group == from && job->tags.after && waits_for(model, job->tags.after, to);
    return waits;
}

static struct model_job *add_job(struct model *model, const struct action *action)
{
    struct model_job *job = &model->jobs[++model->last_id];
    int after = action->tags.after;
    bool must_wait = after && model_members(model, after, ANY_STATE) > 0;

    *job = (struct model_job){
        .id = model->last_id,
        .tube = action->client->used,
        .priority = action->priority,
        .ttr = max(action->ttr, 1),
        .body = action->body,
        .tags = action->tags,
        .delay = action->seconds,
        .created = model->now,
        .ttl_start = model->now + action->seconds,
    };
    model_place_at(model, job, model->now + job->delay);
    if (must_wait) {
        job->state = JOB_DELAYED;
        job->tags.after = after;
    }
    model->concurrency_limits[job->tags.concurrency_key] = action->concurrency_limit;
    for (struct model_tube *tube = job->tube; tube; tube = tube->parent)
        tube->life.total_jobs++;
    REPLY("INSERTED %" PRIu64 "\r\n", job->id);
    return job;
}

/* The new job, if there is one. */
static struct model_job *insert(struct model *model, const struct action *action, bool is_import)
{
    const struct model_tags *tags = &action->tags;

    if (answer_repeat(model, action, is_import)) {
        model_count_event(action->client->used, POLICY_DEDUPLICATED);
    } else if (is_full(model, action->client->used)) {
        model_count_event(action->client->used, POLICY_REFUSED);
        REPLY("OUT_OF_MEMORY\r\n");
    } else if (tags->group && tags->after && waits_for(model, tags->after, tags->group)) {
        REPLY("BAD_FORMAT\r\n");
    } else {
        return add_job(model, action);
    }
    return NULL;
}

static void write_put(struct buffer *line, const struct action *action, int size)
{
    const struct model_tags *tags = &action->tags;

    buffer_printf(line, "%u %g %u %d", action->priority, SECONDS(action->seconds), action->ttr,
                  size);
    if (tags->key)
        buffer_printf(line, " idp:k%d:%g", tags->key, SECONDS(tags->key_span));
    if (tags->concurrency_key)
        buffer_printf(line, " con:c%d:%u", tags->concurrency_key, action->concurrency_limit);
    if (tags->group)
        buffer_printf(line, " grp:g%d", tags->group);
    if (tags->after)
        buffer_printf(line, " aft:g%d", tags->after);
}

COMMAND(put)
{
    struct buffer line = buffer_new(&model->sim.scratch);

    write_put(&line, action, 1);
    SEND("put %.*s\r\n%c", (int)buffer_length(&line), line.data, action->body);
    buffer_free(&line);
    insert(model, action, false);
}

COMMAND(import_job)
{
    const struct model_past *past = &action->past;
    struct buffer line = buffer_new(&model->sim.scratch);
    bool is_buried = action->state == JOB_BURIED;
    struct action without_key = *action;

    /* It is not stated which of several equal keys counts, so that case is left out. */
    without_key.tags.key = 0;
    if (key_origins(model, action) == (BY_SAME_IMPORTER | BY_ANOTHER))
        action = &without_key;
    write_put(&line, action, 1 + (past->note != 0));
    for (int i = 0; i < JOB_COUNTER_COUNT; i++)
        buffer_printf(&line, " %s:%u", job_counter_name(i).data, past->counts[i]);
    if (past->origin)
        buffer_printf(&line, " origin:%s", past->origin->name);
    if (past->failure)
        buffer_printf(&line, " cause:%s failed-ago:%g failed-by:peer-%" PRIu64,
                      job_failure_name(past->failure).data, SECONDS(model->now - past->failed_at),
                      past->failed_by);
    SEND("import-job %.*s note:%d%s\r\n%c%.1s", (int)buffer_length(&line), line.data,
         past->note != 0, is_buried ? " state:buried" : "", action->body, &past->note);
    buffer_free(&line);

    struct model_job *job = insert(model, action, true);
    if (!job)
        return;
    job->past = *past;
    job->importer = action->client->id;
    job->restarts_attempts = past->origin;
    if (is_buried && !job->tags.after)
        model_place(model, job, JOB_BURIED);
}

COMMAND(import_key)
{
    int key = 1 + (int)(action->id % MODEL_NAMES);
    struct model_remembered_key *remembered = &action->tube->remembered_keys[key];

    SEND("import-key %s k%d %g", action->tube->name, key, SECONDS(action->seconds));
    /* It takes an id that no job will have. */
    if (remembered->until < model->now + action->seconds)
        *remembered =
            (struct model_remembered_key){++model->last_id, model->now + action->seconds, 0};
    REPLY("IMPORTED\r\n");
}

COMMAND(use)
{
    SEND("use %s", action->tube->name);
    action->client->used = model_make_tube(model, action->tube);
    REPLY("USING %s\r\n", action->tube->name);
}

static int watch_count(const struct model_client *client)
{
    int count = 0;
    for (int i = 0; i < MODEL_TUBES; i++)
        count += client->watch_turns[i] > 0;
    return count;
}

static void add_watch(struct model *model, const struct action *action, struct model_tube *tube)
{
    uint64_t *turn = &action->client->watch_turns[model_make_tube(model, tube)->index];
    if (!*turn)
        *turn = ++model->turn;
    REPLY("WATCHING %d\r\n", watch_count(action->client));
}

COMMAND(watch)
{
    SEND("watch %s", action->tube->name);
    add_watch(model, action, action->tube);
}

COMMAND(watch_with_weight)
{
    SEND("watch %s %u", action->tube->name, action->count);
    add_watch(model, action, action->tube);
}

/* Enough for the server to index them. */
COMMAND(watch_many)
{
    for (int i = MODEL_TUBES - 14 - (int)action->ttr; i < MODEL_TUBES; i++) {
        SEND("watch %s", model->tubes[i].name);
        add_watch(model, action, &model->tubes[i]);
    }
}

COMMAND(ignore)
{
    uint64_t *turn = &action->client->watch_turns[action->tube->index];

    SEND("ignore %s", action->tube->name);
    if (*turn && watch_count(action->client) == 1) {
        REPLY("NOT_IGNORED\r\n");
        return;
    }
    *turn = 0;
    REPLY("WATCHING %d\r\n", watch_count(action->client));
}

COMMAND(reserve_mode)
{
    static const char *const modes[] = {"fifo", "weighted", "weighted-fair"};
    SEND("reserve-mode %s", modes[action->count % 3]);
    action->client->is_weighted = action->count % 3 > 0;
    REPLY("USING %s\r\n", modes[action->count % 3]);
}

static void start_wait(struct model *model, struct model_client *client, nanos timeout)
{
    client->is_worker = true;
    client->wait = (struct model_wait){
        .turn = model->turn,
        .deadline = timeout == NEVER ? NEVER : model->now + timeout,
        .start = model->now,
        .wanted = 1,
    };
}

COMMAND(reserve)
{
    SEND("reserve");
    start_wait(model, action->client, NEVER);
}

COMMAND(reserve_with_timeout)
{
    SEND("reserve-with-timeout %g", SECONDS(action->seconds));
    start_wait(model, action->client, action->seconds);
}

COMMAND(reserve_batch)
{
    SEND("reserve-batch %u %g", action->count, SECONDS(action->seconds));
    start_wait(model, action->client, action->seconds);
    action->client->wait.is_batch = true;
    action->client->wait.wanted = action->count;
}

COMMAND(reserve_job)
{
    SEND("reserve-job %" PRIu64, action->id);
    struct model_job *job = model_job_in(model, action, UNRESERVED);
    if (!job || !model_found(action, !model_limit(model, job)))
        return;
    action->client->is_worker = true;
    model_grant(model, action->client, job);
}

static bool delete_one(struct model *model, const struct action *action, uint64_t id)
{
    struct model_job *job = &model->jobs[id];

    if (!job->tube || (job->holder && job->holder != action->client))
        return false;
    for (struct model_tube *tube = job->tube; tube; tube = tube->parent)
        tube->life.deletes++;
    model_delete(model, job, false);
    return true;
}

COMMAND(delete_job)
{
    SEND("delete %" PRIu64, action->id);
    if (model_found(action, delete_one(model, action, action->id)))
        REPLY("DELETED\r\n");
}

COMMAND(delete_batch)
{
    SEND("delete-batch %" PRIu64 " %" PRIu64, action->id, action->other_id);
    int count = delete_one(model, action, action->id);
    count += delete_one(model, action, action->other_id);
    REPLY("DELETED_BATCH %d %d\r\n", count, 2 - count);
}

COMMAND(release)
{
    SEND("release %" PRIu64 " %u %g", action->id, action->priority, SECONDS(action->seconds));
    struct model_job *job = model_job_in(model, action, OWN);
    if (!job)
        return;
    job->priority = action->priority;
    job->delay = action->seconds;
    model_take_back(model, job, CAUSE_RELEASED, job->delay);
    REPLY("RELEASED\r\n");
}

COMMAND(bury)
{
    SEND("bury %" PRIu64 " %u", action->id, action->priority);
    struct model_job *job = model_job_in(model, action, OWN);
    if (!job)
        return;
    job->priority = action->priority;
    model_take_back(model, job, CAUSE_BURIED, 0);
    REPLY("BURIED\r\n");
}

COMMAND(touch)
{
    SEND("touch %" PRIu64, action->id);
    struct model_job *job = model_job_in(model, action, OWN);
    if (!job)
        return;
    job->deadline = model->now + job->ttr * SECOND;
    REPLY("TOUCHED\r\n");
}

COMMAND(annotate)
{
    const char *note = &action->past.note;

    SEND("annotate-job %" PRIu64 " %d\r\n%.1s", action->id, *note != 0, note);
    struct model_job *job = model_job_in(model, action, UNRESERVED | OWN);
    if (!job)
        return;
    job->past.note = *note;
    REPLY("ANNOTATED\r\n");
}

void model_connect(struct model *model, struct model_client *client)
{
    for_each_job (job, model) {
        if (job->holder == client)
            model_take_back(model, job, CAUSE_DISCONNECT, 0);
    }
    *client = (struct model_client){
        .peer = sim_connect(&model->sim),
        .id = ++model->connections,
        .used = model_make_tube(model, &model->tubes[0]),
        .watch_turns = {model->turn},
        .expected = client->expected,
    };
}

COMMAND(quit)
{
    SEND("quit");
    model_compare(model, action->client);
    model_connect(model, action->client);
}

const struct model_command model_client_commands[] = {
    {40, put},
    {4, import_job},
    {1, import_key},
    {12, use},
    {8, watch},
    {2, watch_with_weight},
    {1, watch_many},
    {4, ignore},
    {2, reserve_mode},
    {8, reserve},
    {24, reserve_with_timeout},
    {8, reserve_batch},
    {6, reserve_job},
    {14, delete_job},
    {3, delete_batch},
    {14, release},
    {8, bury},
    {4, touch},
    {3, annotate},
    {2, quit},
    {0},
};
