#include "model.h"

#include "engine/group.h"
#include "looks.h"

#include <assert.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

struct version {
    struct thing thing;
    uint64_t position;
    bool is_binding; /* it cannot have gone unrecorded */
};

static void add(struct model *model, struct version version)
{
    if (model->count == model->capacity) {
        model->capacity = 2 * model->capacity + 256;
        model->versions = reallocarray(model->versions, model->capacity, sizeof version);
        assert(model->versions);
    }
    model->versions[model->count++] = version;
}

static void add_present(void *context, struct thing thing)
{
    struct model *model = context;
    add(model, (struct version){thing, 0, !model->may_drop});
}

void model_record_all(struct model *model)
{
    look_at_all(model->machine, add_present, model);
}

static struct machine *machine_of(struct journal *journal)
{
    return container_of(journal, struct model, journal)->machine;
}

static struct journal *store_of(struct journal *journal)
{
    return machine_of(journal)->journal;
}

static void note(struct journal *journal, struct thing thing, enum journal_need need)
{
    struct model *model = container_of(journal, struct model, journal);
    add(model, (struct version){thing, store_of(journal)->appended,
                                need != NEED_OPTIONAL || !model->may_drop});
}

static bool has_room_for_job(struct journal *journal, const struct job *job)
{
    return store_of(journal)->has_room_for_job(store_of(journal), job);
}

static bool has_room(struct journal *journal, size_t records, size_t note_size)
{
    return store_of(journal)->has_room(store_of(journal), records, note_size);
}

static void job_added(struct journal *journal, struct job *job)
{
    store_of(journal)->job_added(store_of(journal), job);
    note(journal, look_at_job(machine_of(journal), job), NEED_AGREED);
    if (job_tag_names(job).concurrency_limit > 0)
        note(journal, look_at_limit(job), NEED_AGREED);
}

static void job_changed(struct journal *journal, struct job *job, struct job_change change)
{
    store_of(journal)->job_changed(store_of(journal), job, change);
    note(journal, look_at_job(machine_of(journal), job), change.need);
}

static void job_removed(struct journal *journal, struct job *job)
{
    store_of(journal)->job_removed(store_of(journal), job);
    note(journal, (struct thing){.kind = JOB_KIND, .name = job->id}, NEED_DELETION);
}

static void item_changed(struct journal *journal, struct journal_item *item, enum journal_need need)
{
    store_of(journal)->item_changed(store_of(journal), item, need);
    note(journal, look_at_item(machine_of(journal), item), need);
    if (item->kind == ITEM_TUBE)
        note(journal, look_at_rate(machine_of(journal), container_of(item, struct tube, item)),
             need);
}

static void item_removed(struct journal *journal, struct journal_item *item)
{
    store_of(journal)->item_removed(store_of(journal), item);
}

static void item_moved(struct journal *journal, const struct journal_item *old,
                       struct journal_item *item)
{
    store_of(journal)->item_moved(store_of(journal), old, item);
}

void model_attach(struct model *model, struct machine *machine)
{
    model->journal = (struct journal){
        .has_room_for_job = has_room_for_job,
        .has_room = has_room,
        .job_added = job_added,
        .job_changed = job_changed,
        .job_removed = job_removed,
        .item_changed = item_changed,
        .item_removed = item_removed,
        .item_moved = item_moved,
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
        const struct thing *thing = &model->versions[i].thing;
        if (thing->kind == JOB_KIND && thing->name > store->committed_id)
            break;
        if (thing->kind == JOB_KIND)
            model->highest_shown_id = max(model->highest_shown_id, thing->name);
        model->shown = i + 1;
    }
    model->journal.congested = store->congested;
}

static bool is_same_thing(const struct thing *a, const struct thing *b)
{
    return a->kind == b->kind && a->name == b->name;
}

/* How many versions the log must have had, for the thing to come back as it has; SIZE_MAX if it
 * breaks a promise. The versions from `old_count` on are what the restart brought back. */
static size_t versions_needed(const struct model *model, const struct thing *thing,
                              size_t old_count, size_t promised, nanos now)
{
    struct look found = {0};
    size_t needed = SIZE_MAX;

    for (size_t i = old_count; i < model->count; i++) {
        if (is_same_thing(&model->versions[i].thing, thing))
            found = model->versions[i].thing.look;
    }
    if (thing->kind == LIMIT_KIND && found.facts == 0)
        return 0; /* it goes with its last job */
    for (size_t i = old_count; i-- > 0;) {
        const struct version *version = &model->versions[i];
        if (!is_same_thing(&version->thing, thing))
            continue;
        if (looks_agree(version->thing.look, found, now))
            needed = i + 1;
        if (i < promised && version->is_binding)
            return needed;
    }
    return looks_agree((struct look){0}, found, now) ? 0 : needed;
}

static bool complain(struct model *model, const char *what, uint64_t name)
{
    snprintf(model->complaint, sizeof model->complaint, "wrong %s %" PRIu64, what, name);
    return false;
}

/* Of the groups with one name, only one has members. */
static bool is_in_its_group(const struct engine *engine, const struct job *job)
{
    struct tag_names tags = job_tag_names(job);
    return tags.group.length == 0 || group_find(engine, tags.group)->id == tags.group_id;
}

static bool check_jobs(struct model *model, const struct machine *machine)
{
    const struct engine *engine = machine->engine;
    if (engine->next_id <= model->highest_shown_id)
        return complain(model, "next id", engine->next_id);

    for (const struct job *job = engine_find_job_from(engine, 0); job;
         job = engine_find_job_from(engine, job->id + 1)) {
        if (job->id >= model->first_own_id && !machine_has_job(machine, job->id))
            return complain(model, "body in job", job->id);
        if (!is_in_its_group(engine, job))
            return complain(model, "group of job", job->id);
        if (job->state == JOB_BURIED && job->link.next != &job->tube->jobs[JOB_BURIED] &&
            container_of(job->link.next, struct job, link)->history->burial < job->history->burial)
            return complain(model, "place among the buried of job", job->id);
    }
    return true;
}

bool model_check(struct model *model, struct machine *machine, enum promise promise)
{
    if (!check_jobs(model, machine))
        return false;
    if (promise == PROMISE_NONE)
        return true;

    size_t old_count = model->count;
    size_t promised = promise == PROMISE_SYNCED ? model->synced : model->acknowledged;
    look_at_all(machine, add_present, model);

    /* A change that has come back promises all those before it. So a member of a group cannot be
     * gone, say, without the burials that its loss caused. */
    for (size_t checked = SIZE_MAX; checked != promised;) {
        checked = promised;
        for (size_t i = 0; i < model->count; i++) {
            const struct thing *thing = &model->versions[i].thing;
            size_t needed = versions_needed(model, thing, old_count, promised, machine->wall);
            if (needed == SIZE_MAX)
                return complain(model, thing->kind, thing->name);
            promised = max(promised, needed);
        }
    }
    return true;
}
