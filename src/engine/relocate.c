/* A block moves only if every pointer to it can be found. So these stay: a pinned job, a tube that
 * something besides its jobs holds, and a group or concurrency key that several jobs share.
 *
 * Throughout, `old` is where a block was. It is compared with, and never read. */
#include "relocate.h"

#include "concurrency.h"
#include "engine/cursor.h"
#include "engine/group.h"
#include "engine/policy.h"
#include "history.h"
#include "lane.h"
#include "policy_index.h"
#include "tags.h"

/* Moving a tube means updating each of its jobs. Larger tubes are too few to leave many gaps. */
enum { MAX_JOBS_OF_MOVED_TUBE = 2000 };

void relocate_indexes(struct engine *engine)
{
    struct memory *memory = engine->memory;

    heap_move(&engine->timers, memory);
    heap_move(&engine->key_expiry, memory);
    table_move(&engine->tubes_by_name, memory);
    table_move(&engine->keys, memory);
    table_move(&engine->concurrency_keys, memory);
    table_move(&engine->concurrency_queues, memory);
    table_move(&engine->groups, memory);
}

static void relink_item(struct engine *engine, const struct journal_item *old,
                        struct journal_item *item)
{
    if (engine->journal)
        engine->journal->item_moved(engine->journal, old, item);
}

static struct lane *relocate_lane(struct engine *engine, struct lane *old)
{
    struct lane *lane = memory_move(engine->memory, old, sizeof *lane);
    struct lanes *lanes = lane->lanes;

    if (lane == old)
        return lane;
    if (lane->share.state != SHARE_IDLE) {
        heap_relink(lane->share.state == SHARE_RUNNABLE ? &lanes->scheduler.runnable
                                                        : &lanes->scheduler.throttled,
                    &old->share.node, &lane->share.node);
    }
    for (int state = 0; state < JOB_STATE_COUNT; state++) {
        if (lane->heads[state].is_listed)
            heap_relink(&lanes->heads[state], &old->heads[state].node, &lane->heads[state].node);
    }
    table_relink(&lanes->by_name, &old->by_name, &lane->by_name);
    list_relink(&old->blocked_link, &lane->blocked_link);
    return lane;
}

static void relocate_parts_of_tube(struct engine *engine, struct tube *tube)
{
    struct memory *memory = engine->memory;

    heap_move(&tube->ready.heap, memory);
    heap_move(&tube->delayed, memory);
    if (tube->policy) {
        tube->policy = memory_move(memory, tube->policy, sizeof *tube->policy);
        heap_move(&tube->policy->by_age, memory);
        table_move(&tube->policy->by_body, memory);
    }
    if (lanes_parent(tube))
        tube->lane = relocate_lane(engine, tube->lane);
}

static void relink_tube(struct engine *engine, const struct tube *old, struct tube *tube)
{
    for (int state = 0; state < JOB_STATE_COUNT; state++) {
        struct list *jobs = &tube->jobs[state];
        list_relink(&old->jobs[state], jobs);
        for (struct job *job = cursor_next_job(jobs, jobs); job;
             job = cursor_next_job(&job->link, jobs)) {
            job->tube = tube;
            if (tags_queue(job))
                tags_queue(job)->tube = tube;
            engine->work++;
        }
    }
    list_relink(&old->waiters, &tube->waiters);
    list_relink(&old->listeners, &tube->listeners);
    list_relink(&old->dispatch_link, &tube->dispatch_link);
    list_relink(&old->link, &tube->link);
    table_relink(&engine->tubes_by_name, &old->by_name, &tube->by_name);
    engine->recent_tube = NULL;
    heap_relink(&engine->timers, &old->timer.node, &tube->timer.node);
    if (tube->lane)
        tube->lane->tube = tube;
    if (tube->is_in_journal)
        relink_item(engine, &old->item, &tube->item);
}

struct tube *relocate_tube(struct engine *engine, struct tube *old)
{
    relocate_parts_of_tube(engine, old);
    if (old->references != tube_job_count(old) + old->is_held_by_timer ||
        tube_job_count(old) > MAX_JOBS_OF_MOVED_TUBE)
        return old;

    struct tube *tube = memory_move(engine->memory, old, tube_allocation_size(old->name_length));
    if (tube != old)
        relink_tube(engine, old, tube);
    return tube;
}

static struct key *relocate_key(struct engine *engine, struct key *old)
{
    struct key *key =
        memory_move(engine->memory, old, key_allocation_size(old->name_length, old->tube_length));
    if (key != old)
        multimap_relink(&engine->keys, &old->by_name, &key->by_name);
    return key;
}

void relocate_remembered_key(struct engine *engine, struct key *old)
{
    struct key *key = relocate_key(engine, old);
    if (key == old)
        return;
    heap_relink(&engine->key_expiry, &old->expiry, &key->expiry);
    relink_item(engine, &old->item, &key->item);
}

static struct concurrency_key *relocate_concurrency_key(struct engine *engine,
                                                        struct concurrency_key *old)
{
    heap_move(&old->parked, engine->memory);
    if (old->queue_count > 1)
        return old;

    struct concurrency_key *key = memory_move(engine->memory, old, sizeof *key + old->name_length);
    if (key != old) {
        table_relink(&engine->concurrency_keys, &old->by_name, &key->by_name);
        list_relink(&old->waking_link, &key->waking_link);
    }
    return key;
}

static struct concurrency_queue *relocate_queue(struct engine *engine,
                                                struct concurrency_queue *old)
{
    heap_move(&old->ready.heap, engine->memory);
    old->key = relocate_concurrency_key(engine, old->key);
    if (old->job_count > 1)
        return old;

    struct concurrency_queue *queue = memory_move(engine->memory, old, sizeof *queue);
    if (queue != old) {
        if (queue->key->near_queue == old)
            queue->key->near_queue = queue;
        else
            table_relink(&engine->concurrency_queues, &old->by_key_and_tube,
                         &queue->by_key_and_tube);
        if (queue->is_parked)
            heap_relink(&queue->key->parked, &old->parked_node, &queue->parked_node);
    }
    return queue;
}

static struct group *relocate_group(struct engine *engine, struct group *old)
{
    if (old->member_count > 1 || old->waiter_count > 0 || !list_is_empty(&old->dependencies))
        return old;

    struct group *group = memory_move(engine->memory, old, sizeof *group + old->name_length);
    if (group != old) {
        table_relink(&engine->groups, &old->by_name, &group->by_name);
        list_relink(&old->waiters, &group->waiters);
        list_relink(&old->dependencies, &group->dependencies);
        list_relink(&old->done_link, &group->done_link);
    }
    return group;
}

static void relocate_tags(struct engine *engine, struct job *job)
{
    const struct job_tags *old = job_tags(job);
    struct job_tags *tags = job_extras(job)->tags =
        memory_move(engine->memory, job_tags(job), sizeof *tags);

    tags->job = job;
    if (tags != old && tags->queue && job->state == JOB_READY)
        heap_relink(&tags->queue->ready.heap, &old->node, &tags->node);
    if (tags != old && tags->after)
        list_relink(&old->waiter_link, &tags->waiter_link);
    if (tags->queue)
        tags->queue = relocate_queue(engine, tags->queue);
    if (tags->group)
        tags->group = relocate_group(engine, tags->group);
}

/* Also points each part at the job. */
static void relocate_parts_of_job(struct engine *engine, struct job *job)
{
    job->history = memory_move(engine->memory, job->history,
                               job_extras(job) ? sizeof(struct job_extras) : sizeof *job->history);

    struct job_extras *extras = job_extras(job);
    if (!extras)
        return;
    extras->note = memory_move(engine->memory, extras->note, note_size(job_note(job).length));
    if (extras->key) {
        extras->key = relocate_key(engine, extras->key);
        extras->key->job = job;
    }
    if (extras->tags)
        relocate_tags(engine, job);
    policy_index_move(engine, job);
}

static void relink_job(const struct job *old, struct job *job)
{
    struct concurrency_queue *queue = tags_queue(job);

    list_relink(&old->link, &job->link);
    if (queue && queue->offered == old)
        queue->offered = job;
    if (job->state == JOB_READY && (!queue || queue->offered == job))
        heap_relink(&job->tube->ready.heap, &old->node, &job->node);
    else if (job->state == JOB_DELAYED)
        heap_relink(&job->tube->delayed, &old->node, &job->node);
    else if (job->state == JOB_RESERVED)
        heap_relink(&job_holder(job)->held, &old->node, &job->node);
}

void relocate_job(struct engine *engine, struct job *old)
{
    bool is_pinned = old->has_history && old->history->pins > 0;
    struct job *job =
        is_pinned ? old : memory_move(engine->memory, old, job_allocation_size(old->size));

    if (job != old)
        relink_job(old, job);
    radix_move(&engine->jobs, engine->memory, job->id, job);
    if (job->has_history)
        relocate_parts_of_job(engine, job);
}
