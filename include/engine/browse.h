/* Paging through a tube's jobs in one state, in the order in which they entered it. */
#pragma once

#include "engine/engine.h"

/* A cursor lasts until this many newer ones have been given out. */
enum { BROWSE_CURSORS = 4096 };

struct page {
    struct job **jobs; /* the caller's, with room for `count` */
    size_t count;      /* in: the most wanted; out: how many there are */
    uint64_t cursor;   /* in: 0 to start; out: 0 at the end */
};

/* RESULT_NOT_FOUND if the cursor has lapsed, or is for another tube or state. */
enum result engine_browse(struct engine *engine, struct tube *tube, enum job_state state,
                          struct page *page);
