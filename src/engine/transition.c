#include "transition.h"

#include "history.h"
#include "key_table.h"
#include "offers.h"
#include "policy_index.h"

#include <assert.h>

static bool has_lower_id(const struct heap_node *a, const struct heap_node *b)
{
    return container_of(a, struct job, node)->id < container_of(b, struct job, node)->id;
}

/* (priority, id) in 64 bits, so that the heap need not look at the jobs. The id is counted from a
 * base that is chosen whenever the queue is empty; ids too far from it tie, and has_lower_id
 * settles them. */
static uint64_t ready_key(struct tube *tube, const struct job *job)
{
    if (tube->ready.count == 0)
        tube->ready_base = saturating_sub(job->id, INT32_MAX);
    uint64_t offset = saturating_sub(job->id, tube->ready_base);
    return (uint64_t)job->priority << 32 | min(offset, UINT32_MAX);
}

/* NULL for a buried job, which is only in its tube's list. */
static struct heap *heap_for(struct tube *tube, enum job_state state, struct client *holder)
{
    assert(tube && (holder || state != JOB_RESERVED));
    switch (state) {
    case JOB_READY:
        return &tube->ready;
    case JOB_DELAYED:
        return &tube->delayed;
    case JOB_RESERVED:
        return &holder->held;
    default:
        return NULL;
    }
}

static void count(struct state_counts *counts, const struct job *job, int change)
{
    counts->in_state[job->state] += change;
    if (job->state == JOB_READY && job->priority < JOB_URGENT_BELOW)
        counts->urgent += change;
}

static void measure(struct histogram *histogram, struct tally *tally, nanos duration)
{
    histogram_add(histogram, duration);
    tally->count++;
    tally->total_nanos += (double)duration;
}

static void detach(struct engine *engine, struct job *job)
{
    struct tube *tube = job->tube;
    struct heap *heap = heap_for(tube, job->state, job_holder(job));

    if (heap)
        heap_remove(heap, &job->node, job->state == JOB_RESERVED ? NULL : has_lower_id);
    if (heap && job->state != JOB_READY)
        heap_shrink(heap, engine->memory, heap->count);
    list_remove(&job->link);
    count(&tube->counts, job, -1);
    count(&engine->counts, job, -1);
    if (tube->policy)
        policy_index_remove(engine, job);

    if (job->state == JOB_RESERVED) {
        job->history->holder = NULL;
        if (engine->timing)
            measure(&engine->working_time, &tube->working_time, engine->now - job_since(job));
        if (tube->policy)
            offers_add(engine, tube); /* a limit on reservations may have eased */
    }
    engine->work++;
}

static void attach(struct engine *engine, struct job *job, const struct place *to)
{
    struct tube *tube = to->tube;

    if (to->state == JOB_RESERVED && job->state == JOB_READY && engine->timing)
        measure(&engine->waiting_time, &tube->waiting_time, elapsed(job_since(job), engine->now));
    if (to->state == JOB_BURIED)
        job->history->burial = ++engine->last_burial;
    else if (job->has_history && to->state != job->state)
        job->history->since = engine->now;

    job->tube = tube;
    job->state = to->state;
    job->priority = to->priority;
    list_append(&tube->jobs[job->state], &job->link);
    count(&tube->counts, job, 1);
    count(&engine->counts, job, 1);

    if (job->state == JOB_READY) {
        heap_push(&tube->ready, &job->node, ready_key(tube, job), has_lower_id);
        offers_add(engine, tube);
    } else if (job->state == JOB_DELAYED) {
        heap_push(&tube->delayed, &job->node, to->deadline, has_lower_id);
        timer_fire_by(engine, &tube->timer, to->deadline);
    } else if (job->state == JOB_RESERVED) {
        job->history->holder = to->holder;
        heap_push(&to->holder->held, &job->node, to->deadline, NULL);
        timer_fire_by(engine, &to->holder->timer, to->deadline);
    }
    if (tube->policy)
        policy_index_add(engine, job);
}

static void leave_tube(struct engine *engine, struct tube *tube)
{
    heap_shrink(&tube->ready, engine->memory, tube_job_count(tube));
    tube_release(engine, tube);
}

bool transition_prepare(struct engine *engine, struct job *job, const struct place *to)
{
    struct tube *tube = to->tube;
    struct heap *heap = heap_for(tube, to->state, to->holder);

    if ((to->state == JOB_RESERVED || to->state == JOB_BURIED) && !history_ensure(engine, job))
        return false;
    if (heap && to->state != JOB_READY && !heap_reserve(heap, engine->memory, heap->count + 1))
        return false;
    if (job->state != JOB_DETACHED && job->tube == tube)
        return true;

    return heap_reserve(&tube->ready, engine->memory, tube_job_count(tube) + 1) &&
           (!tube->policy || policy_index_prepare(engine, tube, job)) &&
           (!job_key(job) || key_prepare(engine, job, tube));
}

void transition_apply(struct engine *engine, struct job *job, const struct place *to)
{
    struct tube *from = job->tube;

    detach(engine, job);
    attach(engine, job, to);
    if (to->tube == from) {
        if (engine->journal)
            engine->journal->job_changed(engine->journal, job);
        return;
    }
    tube_hold(to->tube);
    if (engine->journal)
        engine->journal->job_moved(engine->journal, job, from);
    leave_tube(engine, from);
}

bool transition_add(struct engine *engine, struct job *job, const struct place *to)
{
    assert(job->state == JOB_DETACHED && job->id > 0);
    if (!transition_prepare(engine, job, to) ||
        !radix_insert(&engine->jobs, engine->memory, job->id, job))
        return false;

    tube_hold(to->tube);
    attach(engine, job, to);
    if (job_key(job))
        key_publish(engine, job);
    if (engine->journal)
        engine->journal->job_added(engine->journal, job);
    return true;
}

void transition_remove(struct engine *engine, struct job *job)
{
    struct tube *tube = job->tube;

    if (engine->journal)
        engine->journal->job_removed(engine->journal, job);
    if (job_key(job))
        key_outlive(engine, job);
    detach(engine, job);
    radix_remove(&engine->jobs, engine->memory, job->id);
    engine->work += job->size / ENGINE_BYTES_PER_WORK;
    job->state = JOB_DETACHED;
    job_free(engine, job);
    leave_tube(engine, tube);
}

void transition_end_delay(struct engine *engine, struct job *job)
{
    struct place ready = place_in_state(job, JOB_READY);
    detach(engine, job);
    attach(engine, job, &ready);
}

void transition_touch(struct engine *engine, struct job *job)
{
    heap_change(&job->history->holder->held, &job->node, engine->now + job->ttr * SECOND, NULL);
}
