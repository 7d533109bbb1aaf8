#include "engine/browse.h"

#include "bookmarks.h"
#include "concurrency.h"
#include "engine/cursor.h"
#include "engine/lanes.h"
#include "policy_limits.h"
#include "tags.h"

enum {
    /* A search looks at this much for one page: about a millisecond's worth. */
    SEARCH_BYTES = 4 << 20,
    SEARCH_BYTES_PER_JOB = 512, /* as if each had that much more */
    /* A page ends once the notes and names of its jobs come to this. */
    PAGE_TEXT_BYTES = 256 * 1024,
};

/* A cursor is the number of a bookmark left in the list. An id would not do: its job may be gone by
 * the time the next page is wanted. */
struct bookmark {
    struct job_cursor cursor; /* unlinked if its tube has gone */
    uint64_t tube_hash;
    uint64_t partial_id; /* of a job whose body has been searched only this far: */
    uint32_t offset;
    enum job_state state;
};

struct bookmarks {
    uint64_t last_cursor;
    struct bookmark ring[BROWSE_CURSORS];
};

static struct bookmark *find_bookmark(struct bookmarks *bookmarks, uint64_t cursor)
{
    if (!bookmarks || cursor > bookmarks->last_cursor ||
        bookmarks->last_cursor - cursor >= BROWSE_CURSORS)
        return NULL;
    return &bookmarks->ring[cursor % BROWSE_CURSORS];
}

/* Returns the cursor, or 0 if memory ran out. */
static uint64_t add_bookmark(struct engine *engine, struct job *next, uint32_t offset)
{
    struct bookmarks *bookmarks = engine->bookmarks;
    if (!bookmarks) {
        bookmarks = engine->bookmarks = memory_alloc(engine->memory, sizeof *bookmarks);
        if (!bookmarks)
            return 0;
        bookmarks->last_cursor = 0;
        for (int i = 0; i < BROWSE_CURSORS; i++)
            cursor_init(&bookmarks->ring[i].cursor);
    }

    struct bookmark *bookmark = &bookmarks->ring[++bookmarks->last_cursor % BROWSE_CURSORS];
    list_remove(&bookmark->cursor.link);
    list_insert_after(next->link.previous, &bookmark->cursor.link);
    bookmark->tube_hash = next->tube->by_name.hash;
    bookmark->state = next->state;
    bookmark->partial_id = next->id;
    bookmark->offset = offset;
    return bookmarks->last_cursor;
}

void bookmarks_free(struct engine *engine)
{
    for (int i = 0; engine->bookmarks && i < BROWSE_CURSORS; i++)
        list_remove(&engine->bookmarks->ring[i].cursor.link);
    memory_free(engine->memory, engine->bookmarks, sizeof *engine->bookmarks);
}

struct filling {
    struct page *page;
    size_t wanted, text_bytes;
};

static struct filling start_filling(struct page *page)
{
    struct filling filling = {page, page->count, 0};
    page->count = 0;
    return filling;
}

static bool is_full(const struct filling *filling)
{
    return filling->page->count == filling->wanted || filling->text_bytes >= PAGE_TEXT_BYTES;
}

static void add_job(struct engine *engine, struct filling *filling, struct job *job)
{
    filling->page->jobs[filling->page->count++] = job;
    filling->text_bytes += job_text_size(job) - job->size;
    engine->work++;
}

/* Looks for the needle from `*offset` on, as far as the budget goes. If that is not to the end and
 * there is no match, `*offset` is where to go on; otherwise it is 0. */
static bool search(const struct job *job, struct text needle, uint32_t *offset, size_t *budget)
{
    struct text rest = text_after(job_body(job), *offset);
    size_t length = min(rest.length, *budget + needle.length);
    bool is_found = memmem(rest.data, length, needle.data, needle.length);

    *offset = is_found || length == rest.length ? 0 : *offset + (uint32_t)*budget;
    *budget = saturating_sub(*budget, length + SEARCH_BYTES_PER_JOB);
    return is_found;
}

enum result engine_browse(struct engine *engine, struct tube *tube, enum job_state state,
                          struct text needle, struct page *page)
{
    const struct list *end = &tube->jobs[state];
    const struct bookmark *bookmark = NULL;

    if (page->cursor > 0) {
        bookmark = find_bookmark(engine->bookmarks, page->cursor);
        if (!bookmark || bookmark->tube_hash != tube->by_name.hash || bookmark->state != state)
            return RESULT_NOT_FOUND;
        if (list_is_empty(&bookmark->cursor.link))
            bookmark = NULL; /* the tube was made anew: all of it is new */
    }

    struct job *job = cursor_next_job(bookmark ? &bookmark->cursor.link : end, end);
    uint32_t offset = bookmark && job && needle.length > 0 && job->id == bookmark->partial_id
                          ? bookmark->offset
                          : 0;
    struct filling filling = start_filling(page);
    size_t budget = SEARCH_BYTES;

    while (job && budget > 0 && !is_full(&filling)) {
        __builtin_prefetch(job->link.next);
        if (needle.length == 0 || search(job, needle, &offset, &budget))
            add_job(engine, &filling, job);
        if (offset == 0)
            job = cursor_next_job(&job->link, end);
    }
    engine->work += (SEARCH_BYTES - budget) / (ENGINE_BYTES_PER_WORK / 2);

    page->cursor = job ? add_bookmark(engine, job, offset) : 0;
    return job && page->cursor == 0 ? RESULT_NO_ROOM : RESULT_OK;
}

void engine_scan(struct engine *engine, struct page *page)
{
    struct filling filling = start_filling(page);
    struct job *job = engine_find_job_from(engine, page->cursor);

    for (; job && !is_full(&filling); job = engine_find_job_from(engine, job->id + 1))
        add_job(engine, &filling, job);
    page->cursor = job ? job->id : 0;
}

enum blocker engine_find_blocker(const struct engine *engine, const struct job *job)
{
    bool is_paused = false, is_at_limit = false, is_throttled = false, has_workers = false;

    if (job->state != JOB_READY)
        return tags_is_held(job) ? BLOCKED_BY_GROUP : BLOCKED_BY_NOTHING;
    for (const struct tube *tube = job->tube; tube; tube = lanes_parent(tube)) {
        nanos opens_at = tube->policy ? policy_opens_at(tube) : 0;
        is_paused |= tube->paused_until > engine->now;
        is_at_limit |= opens_at == NEVER;
        is_throttled |= opens_at > engine->now;
        has_workers |= tube->worker_count > 0;
    }
    if (is_paused)
        return BLOCKED_BY_PAUSE;
    if (tags_queue(job) && concurrency_is_at_limit(tags_queue(job)->key))
        return BLOCKED_BY_CONCURRENCY_KEY;
    if (is_at_limit)
        return BLOCKED_BY_MAX_RESERVED;
    if (is_throttled)
        return BLOCKED_BY_RATE;
    return has_workers ? BLOCKED_BY_NOTHING : BLOCKED_BY_NO_WORKERS;
}
