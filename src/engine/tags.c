#include "tags.h"

#include "concurrency.h"
#include "group_table.h"
#include "history.h"

enum result tags_attach(struct engine *engine, struct job *job, struct tube *tube,
                        const struct tag_names *names)
{
    if (names->concurrency_key.length + names->group.length + names->after.length == 0)
        return RESULT_OK;
    struct job_tags *tags =
        history_ensure_extras(engine, job) ? memory_alloc(engine->memory, sizeof *tags) : NULL;
    if (!tags)
        return RESULT_NO_ROOM;
    *tags = (struct job_tags){.job = job};
    job_extras(job)->tags = tags;

    if (names->concurrency_key.length > 0 &&
        !(tags->queue = concurrency_acquire(engine, names->concurrency_key, tube)))
        return RESULT_NO_ROOM;
    return group_attach(engine, tags, names);
}

void tags_discard(struct engine *engine, struct job *job)
{
    struct job_tags *tags = job_tags(job);
    if (!tags)
        return;
    job_extras(job)->tags = NULL;
    if (tags->queue)
        concurrency_release(engine, tags->queue);
    group_stop_waiting(engine, tags);
    group_leave(engine, tags);
    memory_free(engine->memory, tags, sizeof *tags);
}

struct tag_names job_tag_names(const struct job *job)
{
    struct tag_names names = {TEXT(""), .group = TEXT(""), .after = TEXT("")};
    const struct job_tags *tags = job_tags(job);

    if (tags && tags->queue) {
        names.concurrency_key = concurrency_key_name(tags->queue->key);
        names.concurrency_limit = tags->queue->key->limit;
    }
    if (tags && tags->group) {
        names.group = group_name(tags->group);
        names.group_id = tags->group->id;
    }
    if (tags && tags->after) {
        names.after = group_name(tags->after);
        names.after_id = tags->after->id;
    }
    return names;
}
