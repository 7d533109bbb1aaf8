/* Putting a job. */
#include "key_table.h"
#include "offers.h"
#include "policy_rules.h"
#include "transition.h"

struct job *client_begin_put(struct engine *engine, struct client *client, uint32_t size)
{
    const struct tube *tube = client->used;

    engine->producer_count += !client->is_producer;
    client->is_producer = true;

    size_t growth = heap_reserve_cost(&tube->ready, tube_job_count(tube) + 1) +
                    heap_reserve_cost(&tube->delayed, tube->delayed.count + 1);
    if (!memory_has_room(engine->memory, size + growth + ENGINE_HEADROOM) ||
        !memory_can_place(engine->memory, job_allocation_size(size)))
        return NULL;
    return job_new(engine, size);
}

void client_cancel_put(struct engine *engine, struct job *job)
{
    engine->next_id++;
    job_free(engine, job);
}

/* Whether the put repeats an earlier one, by its key or, under `unique`, by its body. */
static bool is_repeat(struct engine *engine, struct job *job, struct put_outcome *outcome)
{
    const struct key *key = job_key(job) ? key_find_earlier(engine, job_key(job)) : NULL;
    if (key) {
        *outcome = (struct put_outcome){
            .id = key->job_id,
            .repeats_key = true,
            .state = key->job ? key->job->state : JOB_DETACHED,
        };
        return true;
    }
    const struct job *twin = job->tube->policy ? policy_find_twin(engine, job) : NULL;
    *outcome = (struct put_outcome){.id = twin ? twin->id : 0};
    return twin;
}

static bool add(struct engine *engine, struct job *job)
{
    struct tube *tube = job->tube;
    struct place to = place_after(engine, job, job_delay(job));

    job->id = engine->next_id;
    job->created = engine->now;
    if (job->has_history)
        job->history->arrived = engine->now;
    if (job->ttr == 0)
        job->ttr = 1;
    if ((tube->policy && !policy_admits(tube)) || !transition_may_store(engine, job))
        return false;

    engine->next_id++; /* first, so that the journal never hears of an id that is still to come */
    if (!transition_add(engine, job, &to)) {
        engine->next_id--;
        return false;
    }
    engine->total_jobs++;
    tube->total_jobs++;
    return true;
}

enum result client_put(struct engine *engine, struct client *client, struct job *job,
                       struct put_outcome *outcome)
{
    job->tube = client->used;
    if (is_repeat(engine, job, outcome)) {
        if (job->tube->policy)
            job->tube->policy->counts.deduplicated++;
        job_free(engine, job);
        return RESULT_OK;
    }
    if (!add(engine, job)) {
        job_free(engine, job);
        return RESULT_NO_ROOM;
    }
    outcome->id = job->id;
    offers_dispatch(engine);
    return RESULT_OK;
}
