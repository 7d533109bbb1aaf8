#include "selection.h"

#include "json_api.h"

enum { JOBS_PER_SLICE = 64, BYTES_PER_SLICE = 64 * 1024 };

bool job_has_failed(const struct job *job)
{
    return job->state == JOB_BURIED || (job->state != JOB_RESERVED && job_origin(job).length > 0);
}

/* A job that an older log or dump brought may be buried with no record of why. */
struct failure failure_of(const struct job *job)
{
    enum cause cause = job_failure(job);
    return (struct failure){
        .origin = job_origin(job).length > 0 ? job_origin(job) : tube_name(job->tube),
        .cause = job_failure_name(cause == CAUSE_NONE ? CAUSE_BURIED : cause),
        .time = cause == CAUSE_NONE ? 0 : job->history->failed_at,
    };
}

void *selection_stream(struct exchange *exchange, const struct source *source, size_t state_size)
{
    const struct engine *engine = exchange_engine(exchange);
    struct selection *selection = api_stream(exchange, source, state_size);
    if (!selection)
        return NULL;

    selection->state = JOB_STATE_COUNT;
    selection->match = exchange_parameter(exchange, "match");
    selection->only_failed = exchange_parameter(exchange, "failed").data;
    if (!api_read_name(exchange, "tube", &selection->tube) ||
        !api_read_name(exchange, "origin", &selection->origin) ||
        !api_read_name(exchange, "cause", &selection->cause) ||
        !api_read_state(exchange, "state", &selection->state))
        return NULL;

    if (selection->tube.length == 0 || selection->state == JOB_STATE_COUNT) {
        selection->end_id = engine->next_id;
        return selection;
    }
    struct tube *tube = tube_find(engine, selection->tube);
    if (tube)
        walk_start(&selection->walk, tube_hold(tube), 1U << selection->state);
    return selection;
}

bool selection_is_waiting(struct exchange *exchange)
{
    const struct selection *selection = exchange->state;
    return selection->awaits > 0 &&
           selection->awaits > exchange_engine(exchange)->journal->committed;
}

void selection_close(struct exchange *exchange)
{
    struct walk *walk = &((struct selection *)exchange->state)->walk;

    if (walk->tube) {
        walk_stop(walk);
        tube_release(exchange_engine(exchange), walk->tube);
    }
}

uint64_t selection_size(const struct selection *selection, const struct engine *engine)
{
    if (selection->match.length > 0 || selection->only_failed)
        return UINT64_MAX;

    const struct state_counts *counts = &engine->counts;
    if (selection->tube.length > 0) {
        const struct tube *tube = tube_find(engine, selection->tube);
        if (!tube)
            return 0;
        counts = &tube->counts;
    }
    return selection->state == JOB_STATE_COUNT ? state_counts_total(counts)
                                               : counts->in_state[selection->state];
}

/* NULL at the end. */
static struct job *step_forward(struct selection *selection, const struct engine *engine)
{
    if (selection->walk.tube)
        return walk_next(&selection->walk);

    struct job *job = engine_find_job_from(engine, selection->next_id);
    if (!job || job->id >= selection->end_id)
        return NULL;
    selection->next_id = job->id + 1;
    return job;
}

static void step_back(struct selection *selection, struct job *job)
{
    if (selection->walk.tube)
        walk_back(&selection->walk, job);
    else
        selection->next_id = job->id;
}

static bool allows(struct text wanted, struct text actual)
{
    return wanted.length == 0 || text_equals(wanted, actual);
}

static bool is_candidate(const struct selection *selection, const struct job *job)
{
    if (!allows(selection->tube, tube_name(job->tube)) ||
        (selection->state != JOB_STATE_COUNT && selection->state != job->state))
        return false;
    return !selection->only_failed ||
           (job_has_failed(job) && allows(selection->origin, failure_of(job).origin) &&
            allows(selection->cause, failure_of(job).cause));
}

/* True, having noted what to wait for, if the job's put may not have been committed yet. */
static bool await_commit(struct selection *selection, const struct journal *journal,
                         const struct job *job)
{
    if (!journal || job->id <= journal->committed_id || journal->committed >= journal->appended)
        return false;
    selection->awaits = journal->appended;
    return true;
}

const struct job *selection_next(struct selection *selection, const struct engine *engine)
{
    size_t budget = BYTES_PER_SLICE;

    for (int i = 0; i < JOBS_PER_SLICE && budget > 0; i++) {
        struct job *job = step_forward(selection, engine);
        selection->has_ended = !job;
        if (!job)
            return NULL;
        if (!is_candidate(selection, job))
            continue;

        enum search_result result =
            job_search(job, selection->match, &selection->position, &budget);
        if (result == SEARCH_NOT_FOUND)
            continue;
        if (result == SEARCH_FOUND && !await_commit(selection, engine->journal, job))
            return job;
        step_back(selection, job);
        return NULL;
    }
    return NULL;
}
