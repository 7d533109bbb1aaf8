#include "model.h"

#include "workload.h"

#include <assert.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

enum kind { JOB, TUBE, KEY };

/* All that is to survive of one thing, with instants in wall time. All zero if it does not exist.
 */
struct look {
    uint64_t facts;   /* a hash of what time does not change */
    uint64_t passing; /* a hash of what ends at `until` */
    nanos until;
};

struct version {
    enum kind kind;
    uint64_t name; /* an id, or a hash */
    struct look look;
    uint64_t position;
    bool is_binding;
};

#define HASH(...)                                                                                  \
    table_hash(                                                                                    \
        (struct text){(const char *)(uint64_t[]){__VA_ARGS__}, sizeof((uint64_t[]){__VA_ARGS__})}, \
        0)

static uint64_t hash_of(struct text text)
{
    return table_hash(text, 0);
}

static struct look look_at_job(const struct job *job, nanos lead)
{
    if (!job)
        return (struct look){0};
    struct job_counts counts = job_counts(job);
    const struct key *key = job_key(job);
    struct look look = {
        .facts = HASH(
            hash_of(job_body(job)), hash_of(tube_name(job->tube)), job->priority, job->ttr,
            job_delay(job), job->created + lead, job_arrived(job) + lead,
            job->state == JOB_BURIED ? job->history->burial : 0, counts.reserves, counts.timeouts,
            counts.releases, counts.buries, counts.kicks, counts.attempts,
            key ? HASH(hash_of(key_name(key)), hash_of(key_tube_name(key)), key->memory_span) : 0),
    };
    if (job->state == JOB_DELAYED)
        look.until = job_deadline(job) + lead;
    return look;
}

static struct look look_at_tube(const struct tube *tube, nanos lead)
{
    struct look look = {0};
    for (int key = 0; tube && key < POLICY_KEY_COUNT; key++) {
        struct policy_setting setting = policy_get(tube, key);
        look.facts += setting.value ? HASH(key, setting.value, hash_of(setting.tube)) : 0;
    }
    if (tube && tube->paused_until > 0) {
        look.passing = tube->pause;
        look.until = tube->paused_until + lead;
    }
    return look;
}

static struct version version_of_key(const struct machine *machine, const struct key *key)
{
    return (struct version){
        .kind = KEY,
        .name = HASH(hash_of(key_name(key)), hash_of(key_tube_name(key))),
        .look = {.passing = key->job_id,
                 .until = key_deadline(machine->engine, key) + machine->wall_offset},
    };
}

static struct version *add(struct model *model, struct version version)
{
    if (model->count == model->capacity) {
        model->capacity = 2 * model->capacity + 256;
        model->versions = reallocarray(model->versions, model->capacity, sizeof version);
        assert(model->versions);
    }
    return memcpy(&model->versions[model->count++], &version, sizeof version);
}

/* Adds the present version of all that there is. */
static void add_all(struct model *model, const struct machine *machine)
{
    const struct engine *engine = machine->engine;
    nanos lead = machine->wall_offset;

    for (const struct job *job = engine_find_job_from(engine, 0); job;
         job = engine_find_job_from(engine, job->id + 1))
        add(model, (struct version){.kind = JOB, .name = job->id, .look = look_at_job(job, lead)});
    for (int i = 0; i < WORKLOAD_TUBES; i++) {
        struct look look = look_at_tube(tube_find(engine, workload_tube(i)), lead);
        add(model, (struct version){.kind = TUBE, .name = hash_of(workload_tube(i)), .look = look});
    }
    for (uint32_t i = 0; i < engine->key_expiry.count; i++) {
        const struct key *key =
            container_of(engine->key_expiry.entries[i].node, struct key, expiry);
        add(model, version_of_key(machine, key));
    }
}

void model_record_all(struct model *model)
{
    size_t first = model->count;
    add_all(model, model->machine);
    for (size_t i = first; i < model->count; i++)
        model->versions[i].is_binding = !model->may_drop;
}

static struct model *model_of(struct journal *journal)
{
    return container_of(journal, struct model, journal);
}

static struct journal *store_of(struct journal *journal)
{
    return model_of(journal)->machine->journal;
}

static void note(struct journal *journal, struct version version, bool is_optional)
{
    struct model *model = model_of(journal);
    version.position = store_of(journal)->appended;
    version.is_binding = !is_optional || model->was_asked || !model->may_drop;
    add(model, version);
    model->was_asked = false;
}

static void note_job(struct journal *journal, const struct job *job, bool is_optional)
{
    struct model *model = model_of(journal);
    struct look look = look_at_job(job, model->machine->wall_offset);
    note(journal, (struct version){.kind = JOB, .name = job->id, .look = look}, is_optional);
    model->versions[model->count - 1].is_binding &= job->state != JOB_RESERVED;
}

static bool has_room(struct journal *journal, const struct job *job)
{
    return model_of(journal)->was_asked = store_of(journal)->has_room(store_of(journal), job);
}

static void job_added(struct journal *journal, struct job *job)
{
    store_of(journal)->job_added(store_of(journal), job);
    note_job(journal, job, false);
}

static void job_changed(struct journal *journal, struct job *job)
{
    store_of(journal)->job_changed(store_of(journal), job);
    note_job(journal, job, true);
}

static void job_moved(struct journal *journal, struct job *job, const struct tube *from)
{
    store_of(journal)->job_moved(store_of(journal), job, from);
    note_job(journal, job, true);
}

static void job_removed(struct journal *journal, struct job *job)
{
    store_of(journal)->job_removed(store_of(journal), job);
    note(journal, (struct version){.kind = JOB, .name = job->id}, false);
}

static void tube_changed(struct journal *journal, struct tube *tube)
{
    store_of(journal)->tube_changed(store_of(journal), tube);
    struct look look = look_at_tube(tube, model_of(journal)->machine->wall_offset);
    note(journal, (struct version){.kind = TUBE, .name = hash_of(tube_name(tube)), .look = look},
         true);
}

static void key_remembered(struct journal *journal, struct key *key)
{
    store_of(journal)->key_remembered(store_of(journal), key);
    note(journal, version_of_key(model_of(journal)->machine, key), false);
}

static void key_forgotten(struct journal *journal, struct key *key)
{
    store_of(journal)->key_forgotten(store_of(journal), key);
}

void model_attach(struct model *model, struct machine *machine)
{
    model->journal = (struct journal){
        .has_room = has_room,
        .job_added = job_added,
        .job_changed = job_changed,
        .job_moved = job_moved,
        .job_removed = job_removed,
        .tube_changed = tube_changed,
        .key_remembered = key_remembered,
        .key_forgotten = key_forgotten,
    };
    machine->engine->journal = &model->journal;
    model->machine = machine;
    model->count = model->shown = 0;
    model->may_drop = false;
    model_record_all(model);
    model->acknowledged = model->synced = model->count;
    model_observe(model);
}

void model_free(struct model *model)
{
    free(model->versions);
}

void model_observe(struct model *model)
{
    const struct journal *store = model->machine->journal;
    while (model->acknowledged < model->count &&
           model->versions[model->acknowledged].position <= store->committed)
        model->acknowledged++;
    if (model->machine->config.sync_interval == 0)
        model->synced = model->acknowledged;
    for (size_t i = model->shown; i < model->count; i++) {
        const struct version *version = &model->versions[i];
        if (version->kind == JOB && version->name > store->committed_id)
            break;
        model->highest_shown_id =
            latest(model->highest_shown_id, version->kind == JOB ? version->name : 0);
        model->shown = i + 1;
    }
    model->journal.congested = store->congested;
}

static bool is_alike(struct look a, struct look b, nanos now)
{
    bool both_ended = a.until <= now && b.until <= now;
    return a.facts == b.facts && (both_ended || (a.until == b.until && a.passing == b.passing));
}

static bool is_same_thing(const struct version *a, const struct version *b)
{
    return a->kind == b->kind && a->name == b->name;
}

/* The versions from `old_count` on are what the restart brought back. */
static bool is_allowed(const struct model *model, const struct version *thing, size_t old_count,
                       size_t promised, nanos now)
{
    struct look found = {0};
    for (size_t i = old_count; i < model->count; i++) {
        if (is_same_thing(&model->versions[i], thing))
            found = model->versions[i].look;
    }
    for (size_t i = old_count; i-- > 0;) {
        const struct version *version = &model->versions[i];
        if (!is_same_thing(version, thing))
            continue;
        if (is_alike(version->look, found, now))
            return true;
        if (i < promised && version->is_binding)
            return false;
    }
    return is_alike((struct look){0}, found, now);
}

static bool complain(struct model *model, const char *what, uint64_t name)
{
    snprintf(model->complaint, sizeof model->complaint, "%s %" PRIu64, what, name);
    return false;
}

static bool check_jobs(struct model *model, const struct machine *machine)
{
    const struct engine *engine = machine->engine;
    if (engine->next_id <= model->highest_shown_id)
        return complain(model, "about to issue again id", engine->next_id);

    for (const struct job *job = engine_find_job_from(engine, 0); job;
         job = engine_find_job_from(engine, job->id + 1)) {
        if (!machine_has_job(machine, job->id))
            return complain(model, "altered body in job", job->id);
        if (job->state == JOB_BURIED && job->link.next != &job->tube->jobs[JOB_BURIED] &&
            container_of(job->link.next, struct job, link)->history->burial < job->history->burial)
            return complain(model, "buried out of order: job", job->id);
    }
    return true;
}

bool model_check(struct model *model, struct machine *machine, enum promise promise)
{
    static const char *const complaints[] = {"wrong job", "wrong tube", "wrong key"};
    if (!check_jobs(model, machine))
        return false;
    if (promise == PROMISE_NONE)
        return true;

    size_t old_count = model->count;
    size_t promised = promise == PROMISE_SYNCED ? model->synced : model->acknowledged;
    add_all(model, machine);
    for (size_t i = 0; i < model->count; i++) {
        const struct version *thing = &model->versions[i];
        if (!is_allowed(model, thing, old_count, promised, machine->wall))
            return complain(model, complaints[thing->kind], thing->name);
    }
    return true;
}
