#include "engine/restore.h"

#include "concurrency.h"
#include "defrag.h"
#include "dispatch.h"
#include "history.h"
#include "key_table.h"
#include "tags.h"
#include "transition.h"
#include "tube_timer.h"
#include "worker.h"

#include <assert.h>
#include <stdlib.h>

void restore_begin(struct engine *engine)
{
    engine->is_passive = true;
    engine->unclaimed->wait_deadline = NEVER;
}

static bool set_history(struct engine *engine, struct job *job, const struct stored_job *stored)
{
    const struct job_status *status = &stored->status;
    nanos usual = job->created + status->delay;

    if (!job->has_history && !job_status_has_past(status) && stored->note.length == 0) {
        job->delay = status->delay;
        return true;
    }
    if (!history_ensure(engine, job) || !history_set_past(engine, job, status) ||
        (stored->note.data && !history_set_note(engine, job, stored->note)))
        return false;
    job->history->delay_ms = status->delay / MILLISECOND;
    job->history->since = status->state == JOB_DELAYED ? status->deadline
                          : status->since > 0          ? status->since
                                                       : usual;
    job->history->ttl_start = status->ttl_start > 0 ? status->ttl_start : usual;
    return true;
}

static struct target target_of(const struct engine *engine, struct tube *tube,
                               const struct stored_job *stored)
{
    const struct job_status *status = &stored->status;
    bool has_ended =
        status->state == JOB_DELAYED && !status->waits_for_group && status->deadline <= engine->now;

    return (struct target){
        .cause = CAUSE_RESTORED,
        .state = has_ended ? JOB_READY : status->state,
        .tube = tube,
        .priority = status->priority,
        .deadline = status->deadline,
        .holder = engine->unclaimed,
        .concurrency_limit = stored->tags.concurrency_limit,
        .burial = status->burial,
        .keeps_waiting = status->waits_for_group,
    };
}

/* Marks a reservation as kept, and notes a burial that is out of order. Records come in the order
 * of burial, except for the copies that compaction makes. */
static void finish_placing(struct job *job)
{
    const struct list *previous = job->link.previous;

    if (job->state == JOB_RESERVED)
        job->history->is_kept = true;
    if (job->state == JOB_BURIED && previous != &job->tube->jobs[JOB_BURIED] &&
        container_of(previous, struct job, link)->history->burial > job->history->burial)
        job->tube->has_unsorted_burials = true;
}

static bool update(struct engine *engine, struct job *job, struct tube *tube,
                   const struct stored_job *stored)
{
    struct target to = target_of(engine, tube, stored);
    struct list *previous = job->link.previous;
    bool stays = tube == job->tube && to.state == job->state &&
                 (to.state != JOB_BURIED || to.burial == job->history->burial);

    if (!set_history(engine, job, stored) || !transition_prepare(engine, job, &to))
        return false;
    transition_apply(engine, job, &to);
    if (stays) {
        list_remove(&job->link);
        list_insert_after(previous, &job->link);
        dispatch_note_change(engine, tube);
    }
    finish_placing(job);
    return true;
}

bool restore_status(struct engine *engine, const struct stored_job *stored)
{
    struct job *job = engine_find_job(engine, stored->id);
    if (!job)
        return true;
    struct tube *tube =
        stored->tube.length > 0 ? tube_acquire(engine, stored->tube) : tube_hold(job->tube);
    if (!tube)
        return false;

    struct job_change change = {NEED_OPTIONAL, job_text_size(job), stored->note.data};
    bool is_updated = update(engine, job, tube, stored);
    if (engine->journal)
        engine->journal->job_changed(engine->journal, job, change);
    tube_release(engine, tube);
    return is_updated;
}

void restore_deletion(struct engine *engine, uint64_t id)
{
    struct job *job = engine_find_job(engine, id);
    if (job)
        transition_remove(engine, job);
}

/* A copy that compaction made. The job keeps its place in its list. */
static bool restore_copy(struct engine *engine, struct job *job, struct tube *tube,
                         const struct stored_job *stored)
{
    struct journal *journal = engine->journal;

    if (journal)
        journal->job_removed(journal, job);
    bool is_updated = update(engine, job, tube, stored);
    if (tags_queue(job) && stored->tags.concurrency_limit > 0)
        concurrency_set_limit(engine, tags_queue(job)->key, stored->tags.concurrency_limit);
    if (journal)
        journal->job_added(journal, job);
    return is_updated;
}

static bool restore_new(struct engine *engine, struct tube *tube, const struct stored_job *stored)
{
    struct job *job = job_new(engine, (uint32_t)stored->body.length);
    struct target to = target_of(engine, tube, stored);

    if (!job)
        return false;
    job->id = stored->id;
    job->created = stored->created;
    job->ttr = stored->ttr;
    memcpy(job->body, stored->body.data, stored->body.length);
    if ((stored->key.length == 0 ||
         key_attach(engine, job, tube_name(tube), stored->key, stored->key_span)) &&
        tags_attach(engine, job, tube, &stored->tags) == RESULT_OK &&
        set_history(engine, job, stored) && transition_add(engine, job, &to)) {
        finish_placing(job);
        return true;
    }
    job_free(engine, job);
    return false;
}

bool restore_job(struct engine *engine, const struct stored_job *stored)
{
    defrag_tick(engine); /* engine_tick is not called while a log is loaded */

    struct job *earlier = stored->id < engine->next_id ? engine_find_job(engine, stored->id) : NULL;
    struct tube *tube = tube_acquire(engine, stored->tube);
    bool is_restored;

    assert(engine->is_passive);
    if (!tube)
        return false;
    engine->next_id = max(engine->next_id, stored->id + 1);
    if (earlier && earlier->ttr == stored->ttr && text_equals(job_body(earlier), stored->body)) {
        is_restored = restore_copy(engine, earlier, tube, stored);
    } else {
        if (earlier)
            transition_remove(engine, earlier);
        is_restored = restore_new(engine, tube, stored);
    }
    tube_release(engine, tube);
    return is_restored;
}

bool restore_tube(struct engine *engine, struct text name, const struct stored_tube *stored)
{
    struct tube *tube = tube_acquire(engine, name);
    bool is_paused = stored->paused_until > engine->now;

    if (!tube)
        return false;
    tube_set_rate_used(engine, tube,
                       stored->rate_used_until > engine->now ? stored->rate_used_until : 0);
    tube_set_pause(engine, tube, is_paused ? stored->pause : 0,
                   is_paused ? stored->paused_until : 0, NEED_OPTIONAL);
    tube_release(engine, tube);
    return true;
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
    dispatch_note_change(engine, tube);
    return true;
}

bool restore_finish(struct engine *engine, uint64_t next_id)
{
    if (!policy_change_hurry(engine))
        return false;
    list_for_each (link, &engine->tubes) {
        struct tube *tube = container_of(link, struct tube, link);
        if (tube->has_unsorted_burials && !sort_buried(engine, tube))
            return false;
        tube->has_unsorted_burials = false;
    }
    engine->next_id = max(engine->next_id, next_id);
    engine->unclaimed->wait_deadline = engine->now + UNCLAIMED_TIME;
    if (engine->unclaimed->held.count > 0)
        timer_fire_by(engine, &engine->unclaimed->timer, engine->unclaimed->wait_deadline);
    engine->memory->loaded = memory_stored(engine->memory);
    engine->is_passive = false;
    return true;
}
