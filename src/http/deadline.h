/* Closes a connection whose peer is too slow, which an idle timeout misses if bytes trickle. */
#pragma once

#include <ev.h>
#include <stdbool.h>
#include <stddef.h>

enum { DEADLINE_SECONDS = 10 };

struct deadline {
    struct ev_loop *loop;
    ev_timer timer;
    int socket;   /* shut down when time runs out; its owner then closes it */
    size_t moved; /* bytes that have not yet been turned into time */
    bool is_paused, has_passed;
};

/* Starts it too. It must be stopped before the socket is closed. */
void deadline_init(struct deadline *deadline, struct ev_loop *loop, int socket);
void deadline_restart(struct deadline *deadline);
/* Until the next restart the delay is the server's, so time runs out only if the peer has left. */
void deadline_pause(struct deadline *deadline);
void deadline_stop(struct deadline *deadline);

/* The bytes of a body, in either direction, earn more time. */
static inline void deadline_extend(struct deadline *deadline, size_t bytes)
{
    deadline->moved += bytes;
}
