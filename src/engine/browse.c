#include "engine/browse.h"

#include "bookmarks.h"
#include "concurrency.h"
#include "engine/cursor.h"
#include "engine/lanes.h"
#include "policy_limits.h"
#include "tags.h"

enum {
    /* A search looks at this much for one page. That takes 0.2 ms, or up to 8 ms if the bodies
     * and the needle repeat the same byte. */
    SEARCH_BYTES = 2 << 20,
    SEARCH_BYTES_PER_JOB = 256, /* as if each had that much more */
    /* A page ends once the notes and names of its jobs come to this. */
    PAGE_TEXT_BYTES = 256 * 1024,
};

/* A cursor is the number of a bookmark left in the list. An id would not do: its job may be gone by
 * the time the next page is wanted. */
struct bookmark {
    struct job_cursor cursor; /* unlinked once no job is before it */
    uint64_t tube_hash;
    struct search_position position;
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
    bookmark->position = (struct search_position){next->id, offset};
    return bookmarks->last_cursor;
}

void bookmarks_drop_leading(const struct engine *engine, struct list *jobs)
{
    while ((uintptr_t)jobs->next - (uintptr_t)engine->bookmarks < sizeof *engine->bookmarks)
        list_pop(jobs);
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

enum search_result job_search(const struct job *job, struct text needle,
                              struct search_position *position, size_t *budget)
{
    if (position->job_id != job->id || needle.length == 0)
        *position = (struct search_position){job->id, 0};
    if (needle.length == 0)
        return SEARCH_FOUND;

    struct text rest = text_after(job_body(job), position->offset);
    size_t length = min(rest.length, *budget + needle.length);
    const char *match = memmem(rest.data, length, needle.data, needle.length);
    size_t passed = match ? (size_t)(match - rest.data) : min(length, *budget);

    position->offset += (uint32_t)passed;
    *budget = saturating_sub(*budget, passed + SEARCH_BYTES_PER_JOB);
    if (match)
        return SEARCH_FOUND;
    return length == rest.length ? SEARCH_NOT_FOUND : SEARCH_UNFINISHED;
}

enum result engine_browse(struct engine *engine, struct tube *tube, enum job_state state,
                          struct text needle, struct page *page)
{
    const struct list *end = &tube->jobs[state], *start = end;
    struct search_position position = {0};

    if (page->cursor > 0) {
        const struct bookmark *bookmark = find_bookmark(engine->bookmarks, page->cursor);
        if (!bookmark || bookmark->tube_hash != tube->by_name.hash || bookmark->state != state)
            return RESULT_NOT_FOUND;
        if (!list_is_empty(&bookmark->cursor.link))
            start = &bookmark->cursor.link;
        position = bookmark->position;
    }

    struct job *job = cursor_next_job(start, end);
    enum search_result result = SEARCH_NOT_FOUND;
    struct filling filling = start_filling(page);
    size_t budget = SEARCH_BYTES;

    while (job && budget > 0 && !is_full(&filling)) {
        __builtin_prefetch(job->link.next);
        result = job_search(job, needle, &position, &budget);
        if (result == SEARCH_FOUND)
            add_job(engine, &filling, job);
        if (result != SEARCH_UNFINISHED)
            job = cursor_next_job(&job->link, end);
    }
    engine->work += (SEARCH_BYTES - budget) / (ENGINE_BYTES_PER_WORK / 2);

    uint32_t offset = result == SEARCH_UNFINISHED ? position.offset : 0;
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
        return tags_waits_for_group(job) ? BLOCKED_BY_GROUP : BLOCKED_BY_NOTHING;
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
