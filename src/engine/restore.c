#include "engine/restore.h"

#include "history.h"
#include "pause.h"
#include "policy_settings.h"
#include "transition.h"

#include <stdlib.h>

static bool needs_history(const struct job *job, const struct job_status *status)
{
    static const struct job_counts untouched;
    return job->has_history || status->arrived != job->created || status->state == JOB_BURIED ||
           memcmp(&status->counts, &untouched, sizeof untouched) != 0;
}

static bool place_job(struct engine *engine, struct job *job, struct tube *tube,
                      const struct job_status *status)
{
    struct place to = {.tube = tube, .state = JOB_READY, .priority = status->priority};
    if (status->state == JOB_BURIED ||
        (status->state == JOB_DELAYED && status->deadline > engine->now)) {
        to.state = status->state;
        to.deadline = status->deadline;
    }

    if (!needs_history(job, status)) {
        job->delay = status->delay;
    } else if (history_ensure(engine, job)) {
        job->history->delay = status->delay;
        job->history->arrived = status->arrived;
        job->history->counts = status->counts;
    } else {
        return false;
    }

    if (job->state == JOB_DETACHED) {
        if (!transition_add(engine, job, &to))
            return false;
    } else if (transition_prepare(engine, job, &to)) {
        transition_apply(engine, job, &to);
    } else {
        return false;
    }
    if (to.state == JOB_BURIED) {
        job->history->burial = status->burial;
        if (status->burial > engine->last_burial)
            engine->last_burial = status->burial;
    }
    return true;
}

bool restore_status(struct engine *engine, struct job *job, struct text name,
                    const struct job_status *status)
{
    struct tube *tube = tube_acquire(engine, name);
    if (!tube)
        return false;
    bool placed = place_job(engine, job, tube, status);
    tube_release(engine, tube);
    return placed;
}

void restore_deletion(struct engine *engine, struct job *job)
{
    /* Whether and for how long its key is remembered is the store's to say. */
    struct key *key = job_key(job);
    if (key && key->memory_span > 0) {
        key->memory_span = 0;
        engine->lasting_keys--;
    }
    transition_remove(engine, job);
}

bool restore_job(struct engine *engine, struct job *job, struct text tube,
                 const struct job_status *status)
{
    struct job *earlier = engine_find_job(engine, job->id);
    if (earlier)
        restore_deletion(engine, earlier);
    if (job->id >= engine->next_id)
        engine->next_id = job->id + 1;
    if (restore_status(engine, job, tube, status))
        return true;
    job_free(engine, job);
    return false;
}

bool restore_pause(struct engine *engine, struct text name, nanos duration, nanos until)
{
    struct tube *tube = tube_acquire(engine, name);
    if (!tube)
        return false;
    tube_set_pause(engine, tube, 0, 0);
    if (until > engine->now) {
        tube_set_pause(engine, tube, duration, until);
        tube_hold(tube)->held_by_pause = true;
    }
    tube_release(engine, tube);
    return true;
}

bool restore_policy(struct engine *engine, struct text name, struct policy_setting setting)
{
    struct tube *tube = tube_acquire(engine, name);
    if (!tube)
        return false;
    enum result result = policy_change(engine, tube, setting);
    policy_retire_if_empty(engine, tube);
    tube_release(engine, tube);
    return result != RESULT_NO_ROOM;
}

struct burial {
    uint64_t number;
    struct job *job;
};

static int compare_burials(const void *a, const void *b)
{
    uint64_t first = ((const struct burial *)a)->number,
             second = ((const struct burial *)b)->number;
    return (first > second) - (first < second);
}

static bool sort_buried(struct engine *engine, struct tube *tube)
{
    size_t count = 0, size = tube->counts.in_state[JOB_BURIED] * sizeof(struct burial);
    if (size == 0)
        return true;
    struct burial *burials = memory_alloc(engine->memory, size);
    if (!burials)
        return false;

    for (struct list *link; (link = list_pop(&tube->jobs[JOB_BURIED]));) {
        struct job *job = container_of(link, struct job, link);
        burials[count++] = (struct burial){job->history->burial, job};
    }
    qsort(burials, count, sizeof *burials, compare_burials);
    for (size_t i = 0; i < count; i++)
        list_append(&tube->jobs[JOB_BURIED], &burials[i].job->link);
    memory_free(engine->memory, burials, size);
    return true;
}

static bool reindex(struct engine *engine, struct tube *tube, enum job_state state)
{
    list_for_each (link, &tube->jobs[state]) {
        if (policy_reindex(engine, container_of(link, struct job, link), NULL) != RESULT_OK)
            return false;
    }
    return true;
}

static bool finish_tube(struct engine *engine, struct tube *tube)
{
    if (tube->policy && !(reindex(engine, tube, JOB_READY) && reindex(engine, tube, JOB_DELAYED)))
        return false;
    policy_retire_if_empty(engine, tube);
    return sort_buried(engine, tube);
}

bool restore_finish(struct engine *engine, uint64_t next_id)
{
    bool finished = true;

    if (next_id > engine->next_id)
        engine->next_id = next_id;
    for (struct list *link = engine->tubes.next; finished && link != &engine->tubes;) {
        struct tube *tube = tube_hold(container_of(link, struct tube, link));
        finished = finish_tube(engine, tube);
        link = link->next;
        tube_release(engine, tube);
    }
    return finished;
}
