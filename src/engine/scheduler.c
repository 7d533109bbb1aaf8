#include "scheduler.h"

#include "base/list.h"

/* So that jobs which take no time still take turns. */
#define LEAST_COST ((double)MICROSECOND)

/* In a ticket: the share has been served since it was last idle, so a newcomer wins a tie. */
#define SERVED ((uint64_t)1 << 63)

static struct share *share_of(const struct heap_node *node)
{
    return container_of(node, struct share, node);
}

static bool goes_before(const struct heap_node *a, const struct heap_node *b)
{
    const struct share *first = share_of(a), *second = share_of(b);
    return first->time != second->time ? first->time < second->time
                                       : first->ticket < second->ticket;
}

/* The bits of a positive float sort as the number does, so the heap seldom needs goes_before. */
static uint64_t key_of(const struct share *share)
{
    union {
        float number;
        uint32_t bits;
    } time = {share->time > 0 ? (float)share->time : 0};
    return (uint64_t)share->priority << 32 | time.bits;
}

static void count_runnable(const struct scheduler *scheduler, struct level *level)
{
    if (level->runnable_count++ == 0)
        level->busy_since = scheduler->last_ticket;
}

/* Makes the share runnable, at the place that its priority and time now give it. */
static void place(struct scheduler *scheduler, struct share *share)
{
    if (share->state == SHARE_RUNNABLE) {
        heap_change(&scheduler->runnable, &share->node, key_of(share), goes_before);
        return;
    }
    scheduler_stop(scheduler, share, NEVER);
    heap_push(&scheduler->runnable, &share->node, key_of(share), goes_before);
    share->state = SHARE_RUNNABLE;
    count_runnable(scheduler, share->level);
}

static void leave_level(struct scheduler *scheduler, struct level *level)
{
    if (--level->share_count > 0 || level == &scheduler->first_level)
        return;
    table_remove(&scheduler->levels, scheduler->memory, &level->by_priority);
    memory_free(scheduler->memory, level, sizeof *level);
}

/* NULL if memory ran out. */
static struct level *find_or_make_level(struct scheduler *scheduler, uint32_t priority)
{
    uint64_t hash = table_hash_pair(priority, 0, 0);
    table_for_each_match (node, &scheduler->levels, hash) {
        struct level *level = container_of(node, struct level, by_priority);
        if (level->priority == priority)
            return level;
    }
    struct level *level = memory_alloc(scheduler->memory, sizeof *level);
    if (level) {
        *level = (struct level){.priority = priority};
        table_insert(&scheduler->levels, scheduler->memory, &level->by_priority, hash);
    }
    return level;
}

/* The share stays as far ahead of the clock as it was. Without memory, it keeps its old clock. */
static void change_level(struct scheduler *scheduler, struct share *share, uint32_t priority)
{
    struct level *level =
        priority == 0 ? &scheduler->first_level : find_or_make_level(scheduler, priority);
    if (!level)
        return;
    share->time += level->clock - share->level->clock;
    level->share_count++;
    if (share->state == SHARE_RUNNABLE) {
        share->level->runnable_count--;
        count_runnable(scheduler, level);
    }
    leave_level(scheduler, share->level);
    share->level = level;
}

bool scheduler_init(struct scheduler *scheduler, struct memory *memory)
{
    *scheduler = (struct scheduler){.memory = memory, .average = LEAST_COST};
    return table_init(&scheduler->levels, memory);
}

void scheduler_free(struct scheduler *scheduler)
{
    heap_free(&scheduler->runnable, scheduler->memory);
    heap_free(&scheduler->throttled, scheduler->memory);
    table_free(&scheduler->levels, scheduler->memory);
}

bool scheduler_add(struct scheduler *scheduler, struct share *share)
{
    if (!heap_reserve(&scheduler->runnable, scheduler->memory, scheduler->share_count + 1) ||
        !heap_reserve(&scheduler->throttled, scheduler->memory, scheduler->share_count + 1))
        return false;
    *share = (struct share){.weight = 1, .level = &scheduler->first_level};
    share->level->share_count++;
    scheduler->share_count++;
    return true;
}

void scheduler_remove(struct scheduler *scheduler, struct share *share)
{
    scheduler_stop(scheduler, share, NEVER);
    leave_level(scheduler, share->level);
    scheduler->share_count--;
    heap_shrink(&scheduler->runnable, scheduler->memory, scheduler->share_count);
    heap_shrink(&scheduler->throttled, scheduler->memory, scheduler->share_count);
}

void scheduler_wake(struct share *share)
{
    const struct level *level = share->level;
    if (level->runnable_count == 0 || (share->ticket & ~SERVED) < level->busy_since)
        share->time = level->clock;
}

void scheduler_run(struct scheduler *scheduler, struct share *share, uint32_t priority)
{
    if (share->state == SHARE_RUNNABLE && share->priority == priority)
        return;
    share->ticket = ++scheduler->last_ticket;
    if (share->level->priority != priority)
        change_level(scheduler, share, priority);
    if (share->time < share->level->clock)
        share->time = share->level->clock;
    share->priority = priority;
    place(scheduler, share);
}

void scheduler_run_by_id(struct scheduler *scheduler, struct share *share, uint32_t priority,
                         uint64_t id)
{
    /* Counted from a recent id, a float tells more of them apart. */
    if (scheduler->runnable.count == 0)
        scheduler->first_level.clock = (double)id;
    share->priority = priority;
    share->time = (double)id - scheduler->first_level.clock;
    share->ticket = id;
    place(scheduler, share);
}

void scheduler_stop(struct scheduler *scheduler, struct share *share, nanos until)
{
    if (share->state == SHARE_RUNNABLE) {
        heap_remove(&scheduler->runnable, &share->node, goes_before);
        share->level->runnable_count--;
    } else if (share->state == SHARE_THROTTLED) {
        heap_remove(&scheduler->throttled, &share->node, NULL);
    }

    share->state = until == NEVER ? SHARE_IDLE : SHARE_THROTTLED;
    if (until != NEVER)
        heap_push(&scheduler->throttled, &share->node, until, NULL);
}

struct share *scheduler_next(const struct scheduler *scheduler)
{
    struct heap_node *top =
        heap_top(scheduler->runnable.count > 0 ? &scheduler->runnable : &scheduler->throttled);
    return top ? share_of(top) : NULL;
}

static void charge(struct scheduler *scheduler, struct share *share, double cost)
{
    struct level *level = share->level;

    /* A job that was taken out of turn does not move the clock. */
    if (heap_top(&scheduler->runnable) == &share->node) {
        if (level->clock < share->time)
            level->clock = share->time;
        /* Otherwise a stream of new shares would keep the clock still, and starve the others. */
        if (!(share->ticket & SERVED))
            level->clock += cost / share->weight / (scheduler->runnable.count + 1);
    }
    share->time += cost / share->weight;
    share->ticket = SERVED | ++scheduler->last_ticket;
    if (share->state == SHARE_RUNNABLE)
        place(scheduler, share);
}

void scheduler_count_job(struct scheduler *scheduler, struct share *share)
{
    charge(scheduler, share, LEAST_COST);
}

void scheduler_start_job(struct scheduler *scheduler, struct share *share)
{
    double estimate = share->average > 0 ? share->average : scheduler->average;
    share->running_count++;
    share->advance += estimate;
    charge(scheduler, share, estimate);
}

static double moving_average(double average, double sample)
{
    return average > 0 ? average + (sample - average) / 8 : sample;
}

void scheduler_end_job(struct scheduler *scheduler, struct share *share, nanos duration)
{
    if (share->running_count == 0)
        return;
    double cost = (double)duration > LEAST_COST ? (double)duration : LEAST_COST;
    double paid = share->advance / share->running_count--;

    share->advance -= paid;
    share->time += (cost - paid) / share->weight;
    share->average = moving_average(share->average, cost);
    scheduler->average = moving_average(scheduler->average, cost);
    if (share->state != SHARE_RUNNABLE)
        return;
    /* If the estimate was too high, the clock has run ahead, and would hold new shares back. */
    if (share->level->clock > share->time)
        share->level->clock = share->time;
    place(scheduler, share);
}

void scheduler_reset(struct scheduler *scheduler)
{
    scheduler->runnable.count = scheduler->throttled.count = 0;
    scheduler->first_level.clock = 0;
    scheduler->first_level.runnable_count = 0;
}

void scheduler_reset_share(struct share *share)
{
    *share = (struct share){.weight = share->weight, .level = share->level};
}
