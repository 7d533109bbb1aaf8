#include "ready.h"

enum { LONG_QUEUE = 2048, PREFETCHED_BYTES = 384 };

uint64_t ready_key(struct ready_queue *queue, const struct job *job)
{
    if (queue->heap.count == 0)
        queue->base_id = saturating_sub(job->id, INT32_MAX);
    return (uint64_t)job->priority << 32 | min(saturating_sub(job->id, queue->base_id), UINT32_MAX);
}

bool ready_reserve(struct engine *engine, struct tube *tube)
{
    return heap_reserve(&tube->ready.heap, engine->memory, tube_job_count(tube) + 1);
}

size_t ready_reserve_cost(const struct tube *tube)
{
    return heap_reserve_cost(&tube->ready.heap, tube_job_count(tube) + 1);
}

void ready_shrink(struct engine *engine, struct tube *tube)
{
    heap_shrink(&tube->ready.heap, engine->memory, tube_job_count(tube));
}

void ready_free(struct engine *engine, struct tube *tube)
{
    heap_free(&tube->ready.heap, engine->memory);
}

void ready_offer(struct tube *tube, struct job *job)
{
    heap_push(&tube->ready.heap, &job->node, ready_key(&tube->ready, job), job_has_lower_id);
}

void ready_withdraw(struct tube *tube, struct job *job)
{
    heap_remove(&tube->ready.heap, &job->node, job_has_lower_id);
}

/* In a long queue the next job is far from any cache, and it is one of the top three. */
void ready_prefetch(const struct engine *engine, const struct job *reserved)
{
    const struct heap *heap = &reserved->tube->ready.heap;

    if (heap->count < LONG_QUEUE)
        return;
    radix_prefetch(&engine->jobs, reserved->id);
    for (size_t i = 0; i < 3; i++) {
        const char *job = (const char *)container_of(heap->entries[i].node, struct job, node);
        for (size_t offset = 0; offset < PREFETCHED_BYTES; offset += 64)
            __builtin_prefetch(job + offset);
    }
}
