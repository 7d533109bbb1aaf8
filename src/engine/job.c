#include "engine/client.h"
#include "history.h"
#include "key_table.h"
#include "policy_index.h"

#include <assert.h>

struct job *job_new(struct engine *engine, uint32_t size)
{
    assert(size <= JOB_MAX_SIZE);
    struct job *job = memory_alloc(engine->memory, job_allocation_size(size));
    if (job)
        *job = (struct job){.created = engine->now, .size = size, .state = JOB_DETACHED};
    return job;
}

void job_free(struct engine *engine, struct job *job)
{
    assert(job->state == JOB_DETACHED);
    if (job->has_history) {
        if (job->history->pins > 0)
            return; /* the last job_unpin comes back here */
        key_free(engine, job->history->key);
        policy_index_discard(engine, job);
        memory_free(engine->memory, job->history, sizeof *job->history);
    }
    memory_free(engine->memory, job, job_allocation_size(job->size));
}

bool history_create(struct engine *engine, struct job *job)
{
    struct job_history *history = memory_alloc(engine->memory, sizeof *history);
    if (!history)
        return false;
    *history = (struct job_history){
        .delay = job_delay(job),
        .arrived = job_arrived(job),
        .since = job_since(job),
    };
    job->history = history;
    job->has_history = true;
    return true;
}

bool job_pin(struct engine *engine, struct job *job)
{
    if (!history_ensure(engine, job))
        return false;
    job->history->pins++;
    return true;
}

void job_unpin(struct engine *engine, struct job *job)
{
    assert(job->history->pins > 0);
    if (--job->history->pins == 0 && job->state == JOB_DETACHED)
        job_free(engine, job);
}

struct text job_state_name(enum job_state state)
{
    static const struct text names[] = {
        [JOB_READY] = TEXT("ready"),       [JOB_DELAYED] = TEXT("delayed"),
        [JOB_RESERVED] = TEXT("reserved"), [JOB_BURIED] = TEXT("buried"),
        [JOB_DETACHED] = TEXT("deleted"),
    };
    return names[state];
}

nanos job_deadline(const struct job *job)
{
    if (job->state == JOB_DELAYED)
        return heap_key(&job->tube->delayed, &job->node);
    if (job->state == JOB_RESERVED)
        return heap_key(&job->history->holder->held, &job->node);
    return 0;
}
