/* Putting a job. */
#include "engine/lanes.h"
#include "history.h"
#include "key_table.h"
#include "policy_index.h"
#include "policy_limits.h"
#include "ready.h"
#include "tags.h"
#include "transition.h"

bool engine_has_room_for_put(struct engine *engine, const struct tube *tube, uint32_t size)
{
    size_t growth =
        ready_reserve_cost(tube) + heap_reserve_cost(&tube->delayed, tube->delayed.count + 1);
    return memory_has_room(engine->memory, size + growth + ENGINE_HEADROOM);
}

struct job *client_begin_put(struct engine *engine, struct client *client, uint32_t size)
{
    engine->producer_count += !client->is_producer;
    client->is_producer = true;
    return engine_has_room_for_put(engine, client->used, size) ? job_new(engine, size) : NULL;
}

void client_cancel_put(struct engine *engine, struct job *job)
{
    engine->next_id++;
    job_free(engine, job);
}

/* The key that makes this put a repeat, or NULL. Moves and dead letters can bring equal keys into
 * one tube, and a dump of that tube must come back whole. */
static const struct key *find_repeated_key(const struct engine *engine, const struct client *client,
                                           const struct put_options *options)
{
    if (options->key.length == 0 || options->past.origin.length > 0)
        return NULL;
    const struct key *key = key_find(engine, tube_name(client->used), options->key);
    bool is_of_same_dump = key && options->is_import && key->importer == client->importer;
    return is_of_same_dump ? NULL : key;
}

/* The job that `unique` makes this one a repeat of, or NULL. A job with a group is never
 * dropped, since other jobs wait for it, or it for them. */
static struct job *find_twin(const struct engine *engine, const struct job *job,
                             const struct put_options *options)
{
    const struct tag_names *tags = &options->tags;

    if (!policy_of(job->tube)->values[POLICY_UNIQUE] || options->is_import ||
        tags->group.length + tags->after.length > 0)
        return NULL;
    return policy_index_find(engine, job->tube, job_body(job), tags->concurrency_key);
}

/* The new job is dropped, so its twin takes the earlier delay and the better priority of the two,
 * and its ttl starts again. */
static enum result merge(struct engine *engine, struct job *twin, const struct job *job)
{
    nanos deadline = earliest(job_deadline(twin), engine->now + job->delay);
    struct target to = target_at(engine, twin, CAUSE_REPEATED, deadline);

    to.priority = (uint32_t)min(twin->priority, job->priority);
    if (deadline < job_deadline(twin))
        to.delay = job->delay;
    else if (to.priority == twin->priority && !policy_of(twin->tube)->values[POLICY_TTL])
        return RESULT_OK;
    if (!transition_may_store(engine) || !transition_prepare(engine, twin, &to))
        return RESULT_NO_ROOM;
    transition_apply(engine, twin, &to);
    return RESULT_OK;
}

static enum result attach_options(struct engine *engine, const struct client *client,
                                  struct job *job, const struct put_options *options)
{
    if (options->key.length > 0 &&
        !key_attach(engine, job, tube_name(job->tube), options->key, options->key_span))
        return RESULT_NO_ROOM;
    if (options->key.length > 0 && options->is_import)
        job_key(job)->importer = client->importer;
    if (options->is_import && (job_status_has_past(&options->past) || options->note.length > 0) &&
        !(history_ensure(engine, job) && history_set_past(engine, job, &options->past) &&
          history_set_note(engine, job, options->note)))
        return RESULT_NO_ROOM;
    return tags_attach(engine, job, job->tube, &options->tags);
}

static bool add(struct engine *engine, struct job *job, const struct put_options *options)
{
    struct journal *journal = engine->journal;
    struct target to = target_at(engine, job, CAUSE_PUT, engine->now + job_delay(job));

    to.concurrency_limit = options->tags.concurrency_limit;
    if (tags_waits_for_group(job))
        to.state = JOB_DELAYED;
    else if (options->past.state == JOB_BURIED)
        to.state = JOB_BURIED;
    if (journal && !journal->has_room_for_job(journal, job))
        return false;

    engine->next_id++; /* first, so that the journal never hears of an id that is still to come */
    if (!transition_add(engine, job, &to)) {
        engine->next_id--;
        return false;
    }
    engine->total_jobs++;
    job->tube->totals.jobs++;
    if (job->tube->lane && lanes_parent(job->tube))
        lanes_parent(job->tube)->totals.jobs++;
    return true;
}

/* The job is the caller's to free unless it ends up in its tube. */
static enum result put(struct engine *engine, const struct client *client, struct job *job,
                       const struct put_options *options, struct put_outcome *outcome)
{
    const struct key *key = find_repeated_key(engine, client, options);
    struct tube *tube = job->tube;

    if (key) {
        *outcome = (struct put_outcome){
            .id = key->job_id,
            .is_repeat = true,
            .repeats_key = true,
            .state = key->job ? key->job->state : JOB_DETACHED,
        };
        return RESULT_OK;
    }
    if (tube->policy || tube->lane) {
        struct job *twin = find_twin(engine, job, options);
        if (twin) {
            *outcome = (struct put_outcome){.id = twin->id, .is_repeat = true};
            return merge(engine, twin, job);
        }
        if (!policy_admits(tube))
            return RESULT_NO_ROOM;
    }

    enum result result = attach_options(engine, client, job, options);
    return result == RESULT_OK && !add(engine, job, options) ? RESULT_NO_ROOM : result;
}

enum result client_put(struct engine *engine, struct client *client, struct job *job,
                       const struct put_options *options, struct put_outcome *outcome)
{
    static const struct put_options none;

    job->id = engine->next_id;
    job->tube = client->used;
    job->created = engine->now;
    job->ttr = (uint32_t)max(job->ttr, 1);
    *outcome = (struct put_outcome){.id = job->id};
    while (options && options->is_import && client->importer == 0)
        client->importer = ++engine->last_importer;

    enum result result = put(engine, client, job, options ? options : &none, outcome);
    if (result == RESULT_OK && outcome->is_repeat)
        policy_count(client->used, POLICY_DEDUPLICATED);
    if (job->state == JOB_DETACHED)
        job_free(engine, job);
    return result;
}
