/* What each command does. Whatever follows from it is left to model_settle. */
#include "model.h"

#include <inttypes.h>

/* Every command has these two at hand. */
#define COMMAND(name) static void name(struct model *model, const struct action *action)
#define REPLY(...) buffer_printf(&action->client->expected, __VA_ARGS__)

/* Answers NOT_FOUND unless it is. */
static bool found(const struct action *action, bool is_found)
{
    if (!is_found)
        REPLY("NOT_FOUND\r\n");
    return is_found;
}

enum { UNRESERVED = 1 << JOB_READY | 1 << JOB_DELAYED | 1 << JOB_BURIED, HELD = 1 << JOB_DETACHED };

/* The action's job, if it has one of the states or, with HELD, is the client's. */
static struct model_job *job_in(struct model *model, const struct action *action, unsigned states)
{
    struct model_job *job = &model->jobs[action->id];
    bool fits = states >> job->state & 1 || (states & HELD && job->holder == action->client);
    return found(action, job->tube && fits) ? job : NULL;
}

/* A queued job with the action's body, or any job with its key. */
static const struct model_job *find_repeated(struct model *model, const struct action *action,
                                             bool by_key)
{
    const struct model_job *repeated = NULL;
    model_for_each_job (job, model) {
        bool is_queued = job->state == JOB_READY || job->state == JOB_DELAYED;
        bool matches = by_key ? job->key == action->key : is_queued && job->body == action->body;
        if (job->tube == action->client->used && matches &&
            (!repeated || job->id == action->answered_id))
            repeated = job;
    }
    return repeated;
}

static bool answer_repeat(struct model *model, const struct action *action, int key)
{
    static const char *const states[] = {"READY", "DELAYED", "RESERVED", "BURIED"};
    const struct model_tube *tube = action->client->used;
    const struct model_memo *memo = &model->remembered[model_index(model, tube)][key];
    const struct model_job *job;

    if (key && (job = find_repeated(model, action, true)))
        REPLY("INSERTED %" PRIu64 " %s\r\n", job->id, states[job->state]);
    else if (memo->until > model->now)
        REPLY("INSERTED %" PRIu64 " DELETED\r\n", memo->job_id);
    else if (tube->policy[POLICY_UNIQUE] && (job = find_repeated(model, action, false)))
        REPLY("INSERTED %" PRIu64 "\r\n", job->id);
    else
        return false;
    return true;
}

static void add_job(struct model *model, const struct action *action, int key)
{
    struct model_tube *tube = action->client->used;
    uint64_t max_jobs = tube->policy[POLICY_MAX_JOBS];

    if (model->draining) {
        REPLY("DRAINING\r\n");
    } else if (answer_repeat(model, action, key)) {
        tube->counts.deduplicated += model_has_policy(tube);
    } else if (max_jobs > 0 && model_count(model, tube, JOB_STATE_COUNT) >= max_jobs) {
        tube->counts.refused++;
        REPLY("OUT_OF_MEMORY\r\n");
    } else {
        struct model_job *job = &model->jobs[++model->last_id];
        *job = (struct model_job){
            .id = model->last_id,
            .tube = tube,
            .priority = action->priority,
            .ttr = action->ttr > 0 ? action->ttr : 1,
            .body = action->body,
            .key = key,
            .key_span = action->key_span,
            .delay = action->seconds,
            .created = model->now,
            .arrived = model->now,
        };
        model_place_after(model, job, job->delay);
        tube->total_jobs++;
        REPLY("INSERTED %" PRIu64 "\r\n", job->id);
    }
}

COMMAND(put)
{
    add_job(model, action, 0);
}

COMMAND(put_with_key)
{
    add_job(model, action, action->key);
}

COMMAND(use)
{
    action->client->used = model_make_tube(model, action->tube);
    REPLY("USING %s\r\n", model_tube_names[model_index(model, action->tube)]);
}

static int watch_count(const struct model_client *client)
{
    int count = 0;
    for (int i = 0; i < MODEL_TUBES; i++)
        count += client->watch_turns[i] > 0;
    return count;
}

COMMAND(watch)
{
    uint64_t *turn = &action->client->watch_turns[model_index(model, action->tube)];
    model_make_tube(model, action->tube);
    if (!*turn)
        *turn = ++model->turns;
    REPLY("WATCHING %d\r\n", watch_count(action->client));
}

COMMAND(ignore)
{
    uint64_t *turn = &action->client->watch_turns[model_index(model, action->tube)];
    if (*turn && watch_count(action->client) == 1) {
        REPLY("NOT_IGNORED\r\n");
        return;
    }
    *turn = 0;
    REPLY("WATCHING %d\r\n", watch_count(action->client));
}

COMMAND(list_watched)
{
    model_reply_tubes(&action->client->expected, action->client->watch_turns);
}

COMMAND(reserve)
{
    action->client->wait_turn = ++model->turns;
    action->client->wait_deadline = NEVER;
}

COMMAND(reserve_with_timeout)
{
    reserve(model, action);
    action->client->wait_deadline = model->now + action->seconds;
}

COMMAND(reserve_job)
{
    struct model_job *job = job_in(model, action, UNRESERVED);
    if (job && found(action, !model_is_limited(model, job->tube)))
        model_grant(model, action->client, job);
}

COMMAND(delete_job)
{
    struct model_job *job = job_in(model, action, UNRESERVED | HELD);
    if (!job)
        return;
    job->tube->deletes++;
    model_delete(model, job);
    REPLY("DELETED\r\n");
}

COMMAND(release)
{
    struct model_job *job = job_in(model, action, HELD);
    if (!job)
        return;
    job->priority = action->priority;
    job->delay = action->seconds;
    job->counts.releases++;
    model_take_back(model, job, job->delay);
    REPLY("RELEASED\r\n");
}

COMMAND(bury)
{
    struct model_job *job = job_in(model, action, HELD);
    if (!job)
        return;
    job->priority = action->priority;
    job->counts.buries++;
    job->counts.attempts++;
    model_place(model, job, JOB_BURIED);
    REPLY("BURIED\r\n");
}

COMMAND(touch)
{
    struct model_job *job = job_in(model, action, HELD);
    if (!job)
        return;
    job->deadline = model->now + job->ttr * SECOND;
    REPLY("TOUCHED\r\n");
}

COMMAND(peek_head)
{
    const struct model_job *job = model_head(model, action->client->used, action->state);
    if (action->state == JOB_RESERVED)
        REPLY("UNKNOWN_COMMAND\r\n");
    else if (found(action, job))
        model_show(action->client, "FOUND", job);
}

static void kick_one(struct model *model, struct model_job *job)
{
    job->counts.kicks++;
    job->counts.attempts = 0;
    model_place(model, job, JOB_READY);
}

static void kick_some(struct model *model, const struct action *action, struct model_tube *tube,
                      enum job_state state)
{
    unsigned count = 0;
    for (struct model_job *job; count < action->bound && (job = model_head(model, tube, state));
         count++)
        kick_one(model, job);
    REPLY("KICKED %u\r\n", count);
}

COMMAND(kick)
{
    struct model_tube *tube = action->client->used;
    kick_some(model, action, tube, model_head(model, tube, JOB_BURIED) ? JOB_BURIED : JOB_DELAYED);
}

COMMAND(kick_tube)
{
    if (action->state != JOB_BURIED && action->state != JOB_DELAYED)
        REPLY("BAD_FORMAT\r\n");
    else if (found(action, action->tube->turn))
        kick_some(model, action, action->tube, action->state);
}

COMMAND(kick_job)
{
    struct model_job *job = job_in(model, action, 1 << JOB_BURIED | 1 << JOB_DELAYED);
    if (!job)
        return;
    kick_one(model, job);
    REPLY("KICKED\r\n");
}

static void move_one(struct model *model, struct model_job *job, struct model_tube *target)
{
    if (job->tube == target)
        return;
    job->tube = model_make_tube(model, target);
    job->turn = ++model->turns;
    job->counts.attempts = 0;
}

COMMAND(move_job)
{
    struct model_job *job = job_in(model, action, UNRESERVED);
    if (!job)
        return;
    move_one(model, job, action->target);
    REPLY("MOVED 1\r\n");
}

COMMAND(move_jobs)
{
    if (action->state == JOB_RESERVED) {
        REPLY("BAD_FORMAT\r\n");
    } else if (found(action, action->tube->turn)) {
        uint64_t count = model_count(model, action->tube, action->state);
        count = count < action->bound ? count : action->bound;
        for (uint64_t i = 0; i < count; i++)
            move_one(model, model_head(model, action->tube, action->state), action->target);
        REPLY("MOVED %" PRIu64 "\r\n", count);
    }
}

static void flush_states(struct model *model, const struct action *action, unsigned states)
{
    unsigned count = 0;
    if (!found(action, action->tube->turn))
        return;
    model_for_each_job (job, model) {
        if (job->tube == action->tube && states >> job->state & 1) {
            model_delete(model, job);
            count++;
        }
    }
    REPLY("FLUSHED %u\r\n", count);
}

COMMAND(flush)
{
    flush_states(model, action, UNRESERVED);
}

COMMAND(flush_state)
{
    flush_states(model, action, 1U << action->state);
}

COMMAND(pause_tube)
{
    if (!found(action, action->tube->turn))
        return;
    action->tube->pause = action->seconds;
    action->tube->paused_until = model->now + action->seconds;
    action->tube->pauses++;
    REPLY("PAUSED\r\n");
}

COMMAND(set_policy)
{
    struct model_tube *tube = model_make_tube(model, action->tube);
    enum policy_key key = action->policy_key;

    if (key == POLICY_DEAD_LETTER) {
        struct model_tube *target = action->policy_value ? action->target : NULL;
        for (const struct model_tube *next = target; next; next = next->dead_letter) {
            if (next == tube) {
                REPLY("BAD_FORMAT\r\n");
                return;
            }
        }
        tube->dead_letter = target ? model_make_tube(model, target) : NULL;
    }
    if (key == POLICY_RATE && action->policy_value != tube->policy[key])
        tube->next_reservation = 0;
    tube->policy[key] = action->policy_value;
    if (!model_has_policy(tube))
        tube->counts = (struct policy_counts){0};
    REPLY("POLICY_SET\r\n");
}

COMMAND(drain)
{
    model->draining = true;
    REPLY("DRAINING\r\n");
}

COMMAND(undrain)
{
    model->draining = false;
    REPLY("NOT_DRAINING\r\n");
}

void model_connect(struct model *model, struct model_client *client)
{
    *client = (struct model_client){
        .id = ++model->connections,
        .used = model_make_tube(model, &model->tubes[0]),
        .watch_turns = {++model->turns},
        .expected = client->expected,
    };
}

/* Another connection takes its place. */
static void disconnect(struct model *model, struct model_client *client)
{
    for (struct model_job *job; (job = model_first_held(model, client));)
        model_take_back(model, job, 0);
    model_connect(model, client);
}

COMMAND(quit)
{
    disconnect(model, action->client);
}

COMMAND(close_connection)
{
    for (int i = 0; i < MODEL_CLIENTS; i++) {
        if (model->clients[i].id == action->connection)
            disconnect(model, &model->clients[i]);
    }
    REPLY("CLOSED\r\n");
}

const struct model_command model_commands[] = {
    {24, "put P S R 1\r\nB", put},
    {12, "put P S R 1 idp:K\r\nB", put_with_key},
    {10, "use T", use},
    {10, "watch T", watch},
    {4, "ignore T", ignore},
    {1, "list-tubes-watched", list_watched},
    {8, "reserve", reserve},
    {24, "reserve-with-timeout S", reserve_with_timeout},
    {6, "reserve-job I", reserve_job},
    {10, "delete I", delete_job},
    {14, "release I P S", release},
    {10, "bury I P", bury},
    {4, "touch I", touch},
    {6, "peek-Q", peek_head},
    {3, "kick N", kick},
    {3, "kick-tube T Q N", kick_tube},
    {2, "kick-job I", kick_job},
    {4, "move-job I U", move_job},
    {4, "move-jobs T U Q N", move_jobs},
    {1, "flush-tube T", flush},
    {2, "flush-tube T Q", flush_state},
    {4, "pause-tube T S", pause_tube},
    {16, "set-policy T V", set_policy},
    {1, "drain", drain},
    {10, "undrain", undrain},
    {2, "quit", quit},
    {3, "close-connection C", close_connection},
    {0},
};
