#include "engine/client.h"
#include "history.h"
#include "key_table.h"
#include "policy_index.h"
#include "tags.h"

#include <assert.h>

/* Reserving a job cannot be refused, but takes memory: a history, and a place in a heap that may be
 * a quarter empty. Each new job adds that to `promised`. */
enum { HEAP_PROMISE = sizeof(struct heap_entry) * 5 / 4 };

struct job *job_new(struct engine *engine, uint32_t size)
{
    assert(size <= JOB_MAX_SIZE);
    struct job *job = memory_alloc(engine->memory, job_allocation_size(size));
    if (!job)
        return NULL;
    *job = (struct job){.created = engine->now, .size = size, .state = JOB_DETACHED};
    engine->memory->promised += sizeof(struct job_history) + HEAP_PROMISE;
    return job;
}

void job_free(struct engine *engine, struct job *job)
{
    assert(job->state == JOB_DETACHED);
    if (job_extras(job)) {
        key_discard(engine, job);
        tags_discard(engine, job);
        policy_index_discard(engine, job);
    }
    if (!job->has_history)
        engine->memory->promised -= sizeof(struct job_history);
    else if (job->history->pins == 0)
        history_free(engine, job);
    else
        return; /* the last job_unpin comes back here */
    engine->memory->promised -= HEAP_PROMISE;
    memory_free(engine->memory, job, job_allocation_size(job->size));
}

bool job_pin(struct engine *engine, struct job *job)
{
    if (!history_ensure(engine, job) || job->history->pins == (1U << JOB_PIN_BITS) - 1)
        return false;
    job->history->pins++;
    return true;
}

void job_unpin(struct engine *engine, struct job *job)
{
    assert(job->history->pins > 0);
    job->history->pins--;
    if (job->history->pins == 0 && job->state == JOB_DETACHED)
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

struct text job_counter_name(enum job_counter counter)
{
    static const struct text names[JOB_COUNTER_COUNT] = {
        [JOB_RESERVES] = TEXT("reserves"), [JOB_TIMEOUTS] = TEXT("timeouts"),
        [JOB_RELEASES] = TEXT("releases"), [JOB_BURIES] = TEXT("buries"),
        [JOB_KICKS] = TEXT("kicks"),       [JOB_ATTEMPTS] = TEXT("attempts"),
        [JOB_CRASHES] = TEXT("crashes"),
    };
    return names[counter];
}

struct text job_failure_name(enum cause failure)
{
    static const struct text names[CAUSE_LAST_FAILURE + 1] = {
        [CAUSE_NONE] = TEXT(""),
        [CAUSE_RELEASED] = TEXT("released"),
        [CAUSE_BURIED] = TEXT("buried"),
        [CAUSE_TIMEOUT] = TEXT("timeout"),
        [CAUSE_DISCONNECT] = TEXT("disconnect"),
        [CAUSE_EXPIRED] = TEXT("expired"),
        [CAUSE_GROUP_FAILED] = TEXT("group-failed"),
    };
    return names[failure];
}

nanos job_deadline(const struct job *job)
{
    if (job->state == JOB_DELAYED)
        return tags_waits_for_group(job) ? job_tags(job)->not_before
                                         : heap_key(&job->tube->delayed, &job->node);
    if (job->state == JOB_RESERVED) {
        const struct client *holder = job->history->holder;
        nanos deadline = heap_key(&holder->held, &job->node);
        return holder->is_unclaimed ? earliest(deadline, holder->wait_deadline) : deadline;
    }
    return 0;
}

uint64_t job_history_text_size(const struct job *job)
{
    uint64_t size = symbol_text(job->history->failed_by).length;
    if (!job_extras(job))
        return size;

    struct tag_names tags = job_tag_names(job);
    return size + (job_key(job) ? job_key(job)->name_length : 0) + job_note(job).length +
           job_origin(job).length + tags.concurrency_key.length + tags.group.length +
           tags.after.length;
}
