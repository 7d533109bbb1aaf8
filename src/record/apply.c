/* Puts records into a passive engine.
 *
 * The wall clock may have been set back since a record was written. So past events are clamped to
 * now, and deadlines to now plus their full duration. */
#include "record/record.h"

static void make_plausible(struct stored_job *job, nanos now)
{
    struct job_status *status = &job->status;

    job->created = earliest(job->created, now);
    if (status->state == JOB_DELAYED)
        status->deadline = earliest(status->deadline, now + status->delay);
    status->since = earliest(status->since, now);
    status->failed_at = earliest(status->failed_at, now);
    status->ttl_start = earliest(status->ttl_start, now + status->delay);
}

static bool apply_tube(struct engine *engine, struct record *record)
{
    struct stored_tube *tube = &record->tube;

    tube->paused_until = earliest(tube->paused_until, engine->now + tube->pause);
    tube->rate_used_until = earliest(tube->rate_used_until, engine->now + tube->rate_time_left);
    return restore_tube(engine, record->job.tube, tube);
}

/* Even a key whose time is up is restored, since it displaces an older one that might live on. */
static bool apply_key(struct engine *engine, const struct record *record)
{
    const struct stored_job *job = &record->job;
    nanos deadline = earliest(record->key_deadline, engine->now + record->key_time_left);

    restore_deletion(engine, job->id);
    return restore_key(engine, job->tube, job->key, job->id, deadline);
}

bool record_apply(struct engine *engine, struct record *record)
{
    struct stored_job *job = &record->job;
    bool is_applied = true;

    switch (record->type) {
    case RECORD_JOB:
        make_plausible(job, engine->now);
        if (!job->note.data)
            job->note = text_of("");
        is_applied = restore_job(engine, job);
        break;
    case RECORD_STATUS:
        make_plausible(job, engine->now);
        is_applied = restore_status(engine, job);
        break;
    case RECORD_DELETE:
        restore_deletion(engine, job->id);
        break;
    case RECORD_TUBE:
        return apply_tube(engine, record);
    case RECORD_POLICY:
        return restore_policy(engine, job->tube, &record->policy);
    case RECORD_TUBE_AND_POLICY:
        return restore_policy(engine, job->tube, &record->policy) && apply_tube(engine, record);
    case RECORD_KEY:
        return apply_key(engine, record);
    case RECORD_START:
    case RECORD_NOTHING:
        break;
    }
    engine->next_id = max(engine->next_id, job->id + (record->type != RECORD_START));
    return is_applied;
}
