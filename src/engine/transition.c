/* A transition removes the job from the queues, counts and indexes of its old state (`detach`),
 * writes the cause into its history, and adds it to those of its new state (`attach`). */
#include "transition.h"

#include "bookmarks.h"
#include "concurrency.h"
#include "dispatch.h"
#include "group_table.h"
#include "history.h"
#include "key_table.h"
#include "lane.h"
#include "policy_index.h"
#include "policy_limits.h"
#include "ready.h"

#include <assert.h>

enum {
    /* Adding a job with keys, tags or a place in an index takes several times as long. */
    WORK_FOR_EXTRAS = 2,
    /* A heap or table that grows needs new pages, and lanes that fill evenly grow together. */
    GROWTH_PER_WORK = 256,
};

static inline void count(struct state_counts *counts, const struct job *job, int change)
{
    counts->in_state[job->state] += change;
    if (job->state == JOB_READY && job->priority < JOB_URGENT_BELOW)
        counts->urgent += change;
}

static inline void count_everywhere(struct engine *engine, const struct job *job, int change)
{
    count(&engine->counts, job, change);
    count(&job->tube->counts, job, change);
    if (job->tube->lane)
        count(&job->tube->lane->lanes->counts, job, change);
    if (job->state == JOB_BURIED && job_tags(job) && job_tags(job)->group)
        job_tags(job)->group->buried_count += change;
}

/* The time that the job has spent ready, or reserved. */
static void measure(struct engine *engine, const struct job *job)
{
    bool is_work = job->state == JOB_RESERVED;
    nanos duration = elapsed(job_since(job), engine->now);

    histogram_add(is_work ? &engine->working_time : &engine->waiting_time, duration);
    for (struct tube *tube = job->tube; tube; tube = lanes_parent(tube)) {
        struct tally *tally = is_work ? &tube->totals.working_time : &tube->totals.waiting_time;
        tally->count++;
        tally->total_nanos += (double)duration;
    }
}

static void leave_holder(struct engine *engine, struct job *job)
{
    struct heap *held = &job->history->holder->held;
    heap_remove(held, &job->node, NULL);
    heap_shrink(held, engine->memory, held->count);
}

static void join_holder(struct engine *engine, struct job *job, struct client *holder,
                        nanos deadline)
{
    job->history->holder = holder;
    heap_push(&holder->held, &job->node, deadline, NULL);
    timer_fire_by(engine, &holder->timer, deadline);
}

static void detach(struct engine *engine, struct job *job)
{
    struct tube *tube = job->tube;

    if (tags_queue(job))
        concurrency_leave(job);
    else if (job->state == JOB_READY)
        ready_withdraw(tube, job);

    if (job->state == JOB_DELAYED) {
        heap_remove(&tube->delayed, &job->node, job_has_lower_id);
        heap_shrink(&tube->delayed, engine->memory, tube->delayed.count);
    } else if (job->state == JOB_RESERVED) {
        if (engine->timing && !engine->is_passive)
            measure(engine, job);
        dispatch_end_turn(engine, job);
        leave_holder(engine, job);
    }
    list_remove(&job->link);
    if (engine->bookmarks)
        bookmarks_drop_leading(engine, &tube->jobs[job->state]);
    count_everywhere(engine, job, -1);
    if (tube->policy)
        policy_index_remove(engine, job);
    engine->work++;
}

static void attach(struct engine *engine, struct job *job, const struct target *to)
{
    struct tube *tube = job->tube = to->tube;

    job->state = to->state;
    job->priority = to->priority;
    list_append(&tube->jobs[job->state], &job->link);
    count_everywhere(engine, job, 1);

    if (tags_queue(job))
        concurrency_enter(job);
    else if (job->state == JOB_READY)
        ready_offer(tube, job);

    if (job->state == JOB_DELAYED && tags_waits_for_group(job)) {
        job_tags(job)->not_before = to->deadline;
        job->history->ttl_start = NEVER;
        heap_push(&tube->delayed, &job->node, TAGS_WAITING_KEY + job->id, job_has_lower_id);
    } else if (job->state == JOB_DELAYED) {
        heap_push(&tube->delayed, &job->node, to->deadline, job_has_lower_id);
        timer_fire_by(engine, &tube->timer, to->deadline);
    } else if (job->state == JOB_RESERVED) {
        join_holder(engine, job, to->holder, to->deadline);
    } else if (job->state == JOB_BURIED) {
        job->history->burial = to->burial > 0 ? to->burial : engine->last_burial + 1;
        engine->last_burial = max(engine->last_burial, job->history->burial);
    }
    if (tube->policy)
        policy_index_add(engine, job);
}

/* Once the job is in its new place, or gone. `queue` may be NULL. */
static void announce(struct engine *engine, struct tube *tube, struct concurrency_queue *queue)
{
    if (queue)
        concurrency_update(engine, queue);
    dispatch_note_change(engine, tube);
}

static void restart_attempts(struct engine *engine, struct job *job)
{
    history_set_count(engine, job, JOB_ATTEMPTS, 0);
    history_set_count(engine, job, JOB_CRASHES, 0);
    job->history->restarts_attempts = false;
}

static void note_failure(struct engine *engine, struct job *job, const struct target *to)
{
    const struct client *holder = job_holder(job);

    history_set_failure(engine, job, to->cause, holder ? holder->address : NULL);
    if (holder)
        history_count(engine, job, JOB_ATTEMPTS);
    if (to->cause == CAUSE_TIMEOUT || to->cause == CAUSE_DISCONNECT)
        history_count(engine, job, JOB_CRASHES);
    if (to->cause == CAUSE_TIMEOUT)
        history_count(engine, job, JOB_TIMEOUTS);
    if (to->cause == CAUSE_RELEASED)
        history_count(engine, job, JOB_RELEASES);
    if (to->state == JOB_BURIED)
        history_count(engine, job, JOB_BURIES);
    job->history->restarts_attempts |= to->tube != job->tube;
}

static void note_reservation(struct engine *engine, struct job *job)
{
    const struct journal *journal = engine->journal;

    if (job->history->restarts_attempts)
        restart_attempts(engine, job);
    history_count(engine, job, JOB_RESERVES);
    /* Its worker may outlive the server, and the job was promised not to run beside another. */
    job->history->is_kept = journal && (journal->keeps_reservations || tags_queue(job) ||
                                        policy_limits_reserved(job->tube));
}

static void forget_past(struct engine *engine, struct job *job)
{
    history_set_past(engine, job, &(struct job_status){0});
    history_set_note(engine, job, text_of(""));
}

static void note_cause(struct engine *engine, struct job *job, const struct target *to)
{
    if (to->cause <= CAUSE_LAST_FAILURE) {
        note_failure(engine, job, to);
    } else if (to->cause == CAUSE_RESERVED) {
        note_reservation(engine, job);
    } else if (to->cause == CAUSE_UNCLAIMED) {
        history_set_count(engine, job, JOB_RESERVES,
                          (uint32_t)saturating_sub(job_count(job, JOB_RESERVES), 1));
    } else if (to->cause == CAUSE_KICKED) {
        restart_attempts(engine, job);
        history_count(engine, job, JOB_KICKS);
    } else if (to->cause == CAUSE_MOVED) {
        restart_attempts(engine, job);
        if (text_equals(job_origin(job), tube_name(to->tube)))
            history_set_origin(engine, job, text_of(""));
    } else if (to->cause == CAUSE_RETRIED) {
        forget_past(engine, job);
    }
}

/* A ttl starts again whenever the job is given a new chance, and never before it could run. */
static void note_times(const struct engine *engine, struct job *job, const struct target *to)
{
    struct job_history *history = job->history;
    nanos now = to->cause == CAUSE_DELAY_ENDED ? to->deadline : engine->now;
    bool is_new_chance = to->tube != job->tube || job->state == JOB_BURIED ||
                         to->cause == CAUSE_KICKED || to->cause == CAUSE_RETRIED ||
                         to->cause == CAUSE_GROUP_DONE ||
                         (to->cause == CAUSE_REPEATED && policy_of(to->tube)->values[POLICY_TTL]);

    if (is_new_chance || history->ttl_start > now)
        history->ttl_start = to->state == JOB_DELAYED ? to->deadline : now;
    if (to->state != job->state || to->cause == CAUSE_EXPIRED || to->cause == CAUSE_RETRIED)
        history->since = now;
    history->delay_ms = to->delay / MILLISECOND;
}

static bool needs_history(const struct target *to)
{
    if (to->cause == CAUSE_PUT || to->cause == CAUSE_DELAY_ENDED || to->cause == CAUSE_RESTORED)
        return to->state == JOB_RESERVED || to->state == JOB_BURIED;
    return true;
}

static bool prepare_move(struct engine *engine, struct job *job, struct target *to)
{
    const struct concurrency_queue *queue = tags_queue(job);

    if (queue &&
        !(to->queue = concurrency_acquire(engine, concurrency_key_name(queue->key), to->tube)))
        return false;
    if (job_key(job) && !(to->key = key_copy(engine, job_key(job), tube_name(to->tube)))) {
        if (queue)
            concurrency_release(engine, to->queue);
        return false;
    }
    return true;
}

bool transition_prepare(struct engine *engine, struct job *job, struct target *to)
{
    struct tube *tube = to->tube;
    assert(tube && (to->holder || to->state != JOB_RESERVED));
    struct heap *heap = to->state == JOB_DELAYED    ? &tube->delayed
                        : to->state == JOB_RESERVED ? &to->holder->held
                                                    : NULL;

    if ((needs_history(to) && !history_ensure(engine, job)) ||
        (heap && !heap_reserve(heap, engine->memory, heap->count + 1)))
        return false;
    if (job->state != JOB_DETACHED && job->tube == tube)
        return true;
    return ready_reserve(engine, tube) &&
           (!tube->policy || policy_index_prepare(engine, tube, job)) &&
           (job->state == JOB_DETACHED || prepare_move(engine, job, to));
}

/* No record is needed if a restart would reach the same state without one. */
static bool is_recorded(const struct job *job, enum job_state from, enum cause cause)
{
    if (cause == CAUSE_RESERVED)
        return job->history->is_kept || from != JOB_READY;
    return cause != CAUSE_DELAY_ENDED;
}

static enum journal_need need_of(enum cause cause)
{
    bool is_asked_for = cause == CAUSE_RELEASED || cause == CAUSE_BURIED ||
                        cause == CAUSE_GROUP_FAILED || cause == CAUSE_REPEATED ||
                        cause == CAUSE_KICKED || cause == CAUSE_MOVED || cause == CAUSE_RETRIED;
    return is_asked_for ? NEED_AGREED : NEED_OPTIONAL;
}

static uint64_t size_for_journal(const struct engine *engine, const struct job *job)
{
    return engine->journal ? job_text_size(job) : 0;
}

static void tell_journal(struct engine *engine, struct job *job, struct job_change change)
{
    if (engine->journal)
        engine->journal->job_changed(engine->journal, job, change);
}

static void leave_tube(struct engine *engine, struct tube *tube)
{
    ready_shrink(engine, tube);
    tube_release(engine, tube);
}

void transition_apply(struct engine *engine, struct job *job, const struct target *to)
{
    struct tube *from = job->tube;
    enum job_state from_state = job->state;
    struct concurrency_queue *from_queue = tags_queue(job);
    struct job_change change = {need_of(to->cause), size_for_journal(engine, job),
                                to->cause == CAUSE_RETRIED};

    if (to->cause == CAUSE_RESERVED && job->state == JOB_READY && engine->timing)
        measure(engine, job);
    detach(engine, job);
    if (job_tags(job) && to->cause != CAUSE_MOVED && !to->keeps_waiting)
        group_stop_waiting(engine, job_tags(job));
    if (to->origin)
        job_extras(job)->origin = to->origin;
    if (job->has_history && to->cause != CAUSE_RESTORED) {
        note_cause(engine, job, to);
        note_times(engine, job, to);
    }
    if (to->key)
        key_replace(engine, job, to->key);
    if (to->queue)
        job_tags(job)->queue = to->queue;
    attach(engine, job, to);

    if (to->cause != CAUSE_RESTORED && is_recorded(job, from_state, to->cause))
        tell_journal(engine, job, change);
    announce(engine, from, from_queue);
    if (to->tube == from)
        return;
    announce(engine, tube_hold(to->tube), to->queue);
    if (from_queue)
        concurrency_release(engine, from_queue);
    leave_tube(engine, from);
}

bool transition_add(struct engine *engine, struct job *job, struct target *to)
{
    size_t occupied = memory_occupied(engine->memory);

    assert(job->state == JOB_DETACHED && job->id > 0);
    if (!transition_prepare(engine, job, to) || (job_key(job) && !key_prepare(engine, job)) ||
        !radix_insert(&engine->jobs, engine->memory, job->id, job))
        return false;

    attach(engine, job, to);
    size_t growth = saturating_sub(memory_occupied(engine->memory), occupied);
    engine->work += min(growth / GROWTH_PER_WORK, ENGINE_SLICE);
    engine->work += job_extras(job) ? WORK_FOR_EXTRAS : 0;
    if (job_key(job))
        key_publish(engine, job);
    if (tags_queue(job))
        concurrency_set_limit(engine, tags_queue(job)->key, to->concurrency_limit);
    if (engine->journal)
        engine->journal->job_added(engine->journal, job);
    announce(engine, tube_hold(to->tube), tags_queue(job));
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
    announce(engine, tube, tags_queue(job));
    job->state = JOB_DETACHED;
    job_free(engine, job);
    leave_tube(engine, tube);
}

bool transition_renew(struct engine *engine, struct job *job, struct client *holder, nanos deadline)
{
    if (holder != job->history->holder &&
        !heap_reserve(&holder->held, engine->memory, holder->held.count + 1))
        return false;
    leave_holder(engine, job);
    join_holder(engine, job, holder, deadline);
    if (job->history->is_kept)
        tell_journal(engine, job, (struct job_change){NEED_OPTIONAL, job_text_size(job), false});
    return true;
}

bool transition_annotate(struct engine *engine, struct job *job, struct text note)
{
    struct job_change change = {NEED_AGREED, size_for_journal(engine, job), true};
    if (!history_set_note(engine, job, note))
        return false;
    tell_journal(engine, job, change);
    return true;
}
