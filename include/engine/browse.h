/* Looking at jobs: paging through a tube's, and finding out why one is not being handed out. */
#pragma once

#include "engine/engine.h"

/* A cursor lasts until this many newer ones have been given out. */
enum { BROWSE_CURSORS = 4096 };

/* How far a search of one job's body has got. All zero is the start. */
struct search_position {
    uint64_t job_id; /* in any other job, the search starts afresh */
    uint32_t offset; /* no match begins before this */
};

enum search_result { SEARCH_FOUND, SEARCH_NOT_FOUND, SEARCH_UNFINISHED };

/* Looks for `needle` in the body from `position` on, and moves that to the match, or to where the
 * search is to go on. It spends at least some of `*budget`, a number of bytes, and stops when that
 * is used up. An empty needle is found at once, and costs nothing. */
enum search_result job_search(const struct job *job, struct text needle,
                              struct search_position *position, size_t *budget);

struct page {
    struct job **jobs; /* the caller's, with room for `count` */
    size_t count;      /* in: the most wanted; out: how many there are */
    uint64_t cursor;   /* in: 0 to start; out: 0 at the end */
};

/* Both may give a short page before the end, to keep the search or the reply short. */

/* The tube's own jobs in one state whose bodies contain `needle`, which may be empty, in the order
 * in which they entered that state. RESULT_NOT_FOUND if the cursor has lapsed, or is for another
 * tube or state. */
enum result engine_browse(struct engine *engine, struct tube *tube, enum job_state state,
                          struct text needle, struct page *page);
/* All jobs, by id. The cursor is an id. */
void engine_scan(struct engine *engine, struct page *page);

enum blocker {
    BLOCKED_BY_NOTHING,
    BLOCKED_BY_GROUP,
    BLOCKED_BY_PAUSE,
    BLOCKED_BY_CONCURRENCY_KEY,
    BLOCKED_BY_MAX_RESERVED,
    BLOCKED_BY_RATE,
    BLOCKED_BY_NO_WORKERS,
};

/* What holds back a ready job, other than the jobs ahead of it; or that it waits for a group. */
enum blocker engine_find_blocker(const struct engine *engine, const struct job *job);
