/* Kicking, moving, retrying, flushing and pausing. */
#include "model.h"

static const char *state_of(const struct action *action)
{
    return job_state_name(action->state).data;
}

static bool has_tube(const struct action *action)
{
    return model_found(action, action->tube->life.made.turn > 0);
}

static bool is_well_formed(const struct action *action, bool is)
{
    if (!is)
        REPLY("BAD_FORMAT\r\n");
    return is;
}

/* Changes one job, or passes over it and returns false. */
typedef bool change(struct model *model, const struct action *action, struct model_job *job);

static unsigned change_all(struct model *model, const struct action *action,
                           struct model_job **jobs, unsigned count, change *apply)
{
    unsigned done = 0;

    /* Only buried jobs are promised to keep their order. */
    for (unsigned i = 0; i < count && done < action->bound; i++) {
        model->turn += jobs[i]->state == JOB_BURIED;
        done += apply(model, action, jobs[i]);
    }
    return done;
}

static unsigned change_tube(struct model *model, const struct action *action, model_order *order,
                            change *apply)
{
    struct model_job *jobs[MODEL_JOBS];
    unsigned count = model_list(model, action->tube, ALONE, action->state, order, jobs);
    return change_all(model, action, jobs, count, apply);
}

static bool kick_one(struct model *model, const struct action *action, struct model_job *job)
{
    if (job->tags.after)
        return false;
    job->past.counts[JOB_KICKS]++;
    model_place(model, job, JOB_READY);
    model_start_afresh(model, job);
    return true;
}

COMMAND(kick)
{
    struct model_tube *tube = action->client->used;
    bool has_buried = model_count(model, tube, WITH_LANES, JOB_BURIED) > 0;
    struct model_job *jobs[MODEL_JOBS];
    unsigned count = model_list(model, tube, WITH_LANES, has_buried ? JOB_BURIED : JOB_DELAYED,
                                model_by_queue, jobs);

    SEND("kick %" PRIu64, action->bound);
    REPLY("KICKED %u\r\n", change_all(model, action, jobs, count, kick_one));
}

COMMAND(kick_tube)
{
    SEND("kick-tube %s %s %" PRIu64, action->tube->name, state_of(action), action->bound);
    if (is_well_formed(action, action->state == JOB_BURIED || action->state == JOB_DELAYED) &&
        has_tube(action))
        REPLY("KICKED %u\r\n", change_tube(model, action, model_by_queue, kick_one));
}

COMMAND(kick_job)
{
    SEND("kick-job %" PRIu64, action->id);
    struct model_job *job = model_job_in(model, action, 1 << JOB_BURIED | 1 << JOB_DELAYED);
    if (!job)
        return;
    job->tags.after = 0;
    kick_one(model, action, job);
    REPLY("KICKED\r\n");
}

static bool move_one(struct model *model, const struct action *action, struct model_job *job)
{
    if (job->tube != action->target) {
        job->tube = model_make_tube(model, action->target);
        job->entered = (struct moment){model->turn, 0};
        if (job->past.origin == job->tube)
            job->past.origin = NULL;
        model_start_afresh(model, job);
    }
    return true;
}

COMMAND(move_job)
{
    SEND("move-job %" PRIu64 " %s", action->id, action->target->name);
    struct model_job *job = model_job_in(model, action, UNRESERVED);
    if (job)
        REPLY("MOVED %d\r\n", move_one(model, action, job));
}

COMMAND(move_jobs)
{
    if (action->bound < model_count(model, action->tube, ALONE, JOB_READY) &&
        model_head_is_open(model, action->tube))
        return;
    SEND("move-jobs %s %s %s %" PRIu64, action->tube->name, action->target->name, state_of(action),
         action->bound);
    if (is_well_formed(action, action->state != JOB_RESERVED) && has_tube(action))
        REPLY("MOVED %u\r\n", change_tube(model, action, model_by_queue, move_one));
}

static bool retry_one(struct model *model, const struct action *action, struct model_job *job)
{
    if (job->tags.after)
        return false;
    if (job->past.origin)
        job->tube = model_make_tube(model, job->past.origin);
    job->past = (struct model_past){0};
    job->delay = 0;
    model_place(model, job, JOB_READY);
    model_start_afresh(model, job);
    return true;
}

COMMAND(retry_job)
{
    SEND("retry-job %" PRIu64, action->id);
    struct model_job *job = model_job_in(model, action, UNRESERVED);
    if (job && model_found(action, retry_one(model, action, job)))
        REPLY("RETRIED 1\r\n");
}

COMMAND(retry_jobs)
{
    SEND("retry-jobs %s %s %" PRIu64, action->tube->name, state_of(action), action->bound);
    if (is_well_formed(action, action->state != JOB_RESERVED) && has_tube(action))
        REPLY("RETRIED %u\r\n", change_tube(model, action, model_by_arrival, retry_one));
}

COMMAND(flush)
{
    unsigned count = 0;

    SEND("flush-tube %s", action->tube->name);
    for_each_job (job, model) {
        if (job->tube == action->tube && !job->holder) {
            model_delete(model, job, true);
            count++;
        }
    }
    if (has_tube(action))
        REPLY("FLUSHED %u\r\n", count);
}

/* An earlier one may have failed its group, and so buried it. */
static bool flush_one(struct model *model, const struct action *action, struct model_job *job)
{
    if (job->state != action->state)
        return false;
    model_delete(model, job, true);
    return true;
}

COMMAND(flush_state)
{
    struct action all = *action;

    SEND("flush-tube %s %s", action->tube->name, state_of(action));
    all.bound = UINT64_MAX;
    if (has_tube(action))
        REPLY("FLUSHED %u\r\n", change_tube(model, &all, model_by_arrival, flush_one));
}

COMMAND(pause_tube)
{
    struct model_life *life = &action->tube->life;

    SEND("pause-tube %s %g", action->tube->name, SECONDS(action->seconds));
    if (!has_tube(action))
        return;
    life->pause = action->seconds;
    life->paused_until = model->now + action->seconds;
    life->pauses++;
    REPLY("PAUSED\r\n");
}

/* Only for a moment, or most puts would be refused. */
COMMAND(drain)
{
    SEND("drain\r\nput 0 0 1 1\r\nx\r\nundrain");
    REPLY("DRAINING\r\nDRAINING\r\nNOT_DRAINING\r\n");
}

COMMAND(close_connection)
{
    SEND("close-connection %" PRIu64, action->other->id);
    REPLY("CLOSED\r\n");
    model_compare(model, action->other);
    model_connect(model, action->other);
}

const struct model_command model_operator_commands[] = {
    {3, kick},      {3, kick_tube},        {2, kick_job}, {4, move_job},    {4, move_jobs},
    {3, retry_job}, {3, retry_jobs},       {1, flush},    {2, flush_state}, {4, pause_tube},
    {1, drain},     {3, close_connection}, {0},
};
