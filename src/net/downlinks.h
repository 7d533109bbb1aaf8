/* The active server's links to its standbys. A stream that one of them begins becomes a connection
 * like any other, or is handed to the HTTP server. */
#pragma once

#include "link.h"
#include "pool.h"

struct downlinks {
    struct pool *pool;
    ev_io listener;
    ev_timer tick;
    bool has_callers;
    bool is_closing; /* it begins no more streams, and answers no pings */
    struct downlink {
        struct link *link;
        char address[ADDRESS_TEXT_SIZE];
    } items[SERVER_MAX_LINKS]; /* oldest first */
    int count;
};

/* Uses the pool's settings. NULL if memory ran out. */
struct downlinks *downlinks_start(struct pool *pool);
void downlinks_stop(struct downlinks *downlinks);

/* These two begin and end a turn. The second is false if it needs another at once. */
void downlinks_receive(struct downlinks *downlinks);
bool downlinks_send(struct downlinks *downlinks);
