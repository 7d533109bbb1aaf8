/* Closes sockets, a few in each turn. That is the slow part of losing a connection, and when a host
 * of workers goes down thousands are lost at once. */
#pragma once

#include "base/buffer.h"

struct closer {
    struct buffer waiting; /* descriptors */
    int closed_in_turn;
};

void closer_close(struct closer *closer, int fd);
void closer_begin_turn(struct closer *closer);
/* Closes all that are waiting. */
void closer_finish(struct closer *closer);

static inline bool closer_is_behind(const struct closer *closer)
{
    return buffer_length(&closer->waiting) > 0;
}
