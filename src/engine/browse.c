#include "engine/browse.h"

#include "bookmarks.h"
#include "mark.h"

/* A cursor is the number of a mark left in the list. An id would not do: its job may be gone by the
 * time the next page is wanted. */
struct bookmark {
    struct mark mark; /* unlinked if its tube has gone */
    uint64_t tube_hash;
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
static uint64_t add_bookmark(struct engine *engine, struct job *after)
{
    struct bookmarks *bookmarks = engine->bookmarks;
    if (!bookmarks) {
        bookmarks = engine->bookmarks = memory_alloc(engine->memory, sizeof *bookmarks);
        if (!bookmarks)
            return 0;
        bookmarks->last_cursor = 0;
        for (int i = 0; i < BROWSE_CURSORS; i++)
            mark_init(&bookmarks->ring[i].mark);
    }

    struct bookmark *bookmark = &bookmarks->ring[++bookmarks->last_cursor % BROWSE_CURSORS];
    mark_move_after(&bookmark->mark, &after->link);
    bookmark->tube_hash = after->tube->by_name.hash;
    bookmark->state = after->state;
    return bookmarks->last_cursor;
}

void bookmarks_free(struct engine *engine)
{
    for (int i = 0; engine->bookmarks && i < BROWSE_CURSORS; i++)
        list_remove(&engine->bookmarks->ring[i].mark.link);
    memory_free(engine->memory, engine->bookmarks, sizeof *engine->bookmarks);
}

enum result engine_browse(struct engine *engine, struct tube *tube, enum job_state state,
                          struct page *page)
{
    const struct list *end = &tube->jobs[state];
    const struct list *start = end;

    if (page->cursor > 0) {
        const struct bookmark *bookmark = find_bookmark(engine->bookmarks, page->cursor);
        if (!bookmark || bookmark->tube_hash != tube->by_name.hash || bookmark->state != state)
            return RESULT_NOT_FOUND;
        if (!list_is_empty(&bookmark->mark.link))
            start = &bookmark->mark.link; /* or else the tube was made anew: all of it is new */
    }

    size_t wanted = page->count;
    struct job *job = mark_next_job(start, end);
    for (page->count = 0; job && page->count < wanted; job = mark_next_job(&job->link, end))
        page->jobs[page->count++] = job;
    engine->work += page->count;

    page->cursor = job ? add_bookmark(engine, page->jobs[page->count - 1]) : 0;
    return job && page->cursor == 0 ? RESULT_NO_ROOM : RESULT_OK;
}
