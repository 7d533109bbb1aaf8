/* A block does not know its owner, so a pass starts from the owners. The allocator picks the slabs
 * to empty. The pass then visits every tube, remembered key and job, and relocate.c moves whatever
 * of theirs lies in one of those slabs.
 *
 * Passes begin when the gaps reach half of their allowance, and follow one another while they free
 * memory. After a pass that frees little, the next waits for more gaps. If the gaps are keeping
 * puts out, it also runs again after a while, since blocks that could not move may have been freed.
 */
#include "defrag.h"

#include "relocate.h"

enum {
    /* A visit is cheap, and a pass must outrun the deletions that make gaps. */
    VISITS_PER_WORK = 4,
    MOVED_BYTES_PER_WORK = 1024,
    /* A pass is worth it for this part of the allowance. */
    WORTHWHILE_PART = 16,
};

#define LEAST_REST SECOND
#define REST_PER_VISIT (10 * MICROSECOND)

static size_t worthwhile_gaps(const struct engine *engine)
{
    return memory_gap_allowance(engine->memory) / WORTHWHILE_PART;
}

static void rest(struct engine *engine, size_t stuck_gaps)
{
    struct defrag *defrag = &engine->defrag;
    defrag->stuck_gaps = stuck_gaps;
    defrag->retry_at = engine->now + LEAST_REST + defrag->visits * REST_PER_VISIT;
}

static bool is_due(struct engine *engine)
{
    struct defrag *defrag = &engine->defrag;
    size_t gaps = memory_gaps(engine->memory), allowance = memory_gap_allowance(engine->memory);

    defrag->stuck_gaps = min(defrag->stuck_gaps, gaps);
    return gaps > allowance / 2 && (gaps - defrag->stuck_gaps > 2 * worthwhile_gaps(engine) ||
                                    (gaps > allowance && engine->now >= defrag->retry_at));
}

bool defrag_start(struct engine *engine, size_t least)
{
    if (!memory_start_evacuation(engine->memory, least))
        return false;
    engine->defrag =
        (struct defrag){.stage = DEFRAG_TUBES, .first_gaps = memory_gaps(engine->memory)};
    relocate_indexes(engine);
    return true;
}

/* `tube` may be NULL. */
static void set_last_tube(struct engine *engine, struct tube *tube)
{
    struct tube *previous = engine->defrag.last_tube;

    engine->defrag.last_tube = tube ? tube_hold(tube) : NULL;
    if (previous)
        tube_release(engine, previous);
}

void defrag_stop(struct engine *engine)
{
    if (engine->defrag.stage == DEFRAG_IDLE)
        return;
    set_last_tube(engine, NULL);
    engine->defrag.stage = DEFRAG_IDLE;
    memory_end_evacuation(engine->memory);

    /* Gaps that clients have made meanwhile are not stuck. */
    ptrdiff_t regained = engine->memory->regained;
    if (regained < (ptrdiff_t)worthwhile_gaps(engine) / 2)
        rest(engine, engine->defrag.first_gaps + (regained < 0 ? (size_t)-regained : 0));
}

static void visit_tube(struct engine *engine)
{
    const struct tube *last = engine->defrag.last_tube;
    struct list *link = last ? last->link.next : engine->tubes.next;

    if (link != &engine->tubes) {
        set_last_tube(engine, relocate_tube(engine, container_of(link, struct tube, link)));
        return;
    }
    set_last_tube(engine, NULL);
    engine->defrag.stage = DEFRAG_KEYS;
}

/* A key that changes places meanwhile may be missed, and is left to the next pass. */
static void visit_key(struct engine *engine)
{
    struct defrag *defrag = &engine->defrag;

    if (defrag->next < engine->key_expiry.count) {
        struct heap_node *node = engine->key_expiry.entries[defrag->next++].node;
        relocate_remembered_key(engine, container_of(node, struct key, expiry));
        return;
    }
    defrag->stage = DEFRAG_JOBS;
    defrag->next = 0;
}

static void visit_job(struct engine *engine)
{
    struct job *job = engine_find_job_from(engine, engine->defrag.next);

    if (!job) {
        defrag_stop(engine);
        return;
    }
    engine->defrag.next = job->id + 1;
    relocate_job(engine, job);
}

/* Whether a pass is under way now. */
static bool start_if_due(struct engine *engine)
{
    if (!is_due(engine))
        return false;
    if (defrag_start(engine, worthwhile_gaps(engine)))
        return true;
    rest(engine, memory_gaps(engine->memory));
    return false;
}

void defrag_tick(struct engine *engine)
{
    struct defrag *defrag = &engine->defrag;

    for (uint64_t start = engine->work; defrag->stage != DEFRAG_IDLE || start_if_due(engine);) {
        if (!engine_has_time(engine, start))
            return;
        size_t moved = engine->memory->moved;
        if (defrag->stage == DEFRAG_TUBES)
            visit_tube(engine);
        else if (defrag->stage == DEFRAG_KEYS)
            visit_key(engine);
        else
            visit_job(engine);
        engine->work += (++defrag->visits % VISITS_PER_WORK == 0) +
                        (engine->memory->moved - moved) / MOVED_BYTES_PER_WORK;
    }
}
