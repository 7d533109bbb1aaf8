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
    size_t moved; /* body bytes since the timer was set; they extend it when it fires */
    bool is_paused, has_passed;
};

/* Starts it too. It must be stopped before the socket is closed. */
void deadline_init(struct deadline *deadline, struct ev_loop *loop, int socket);
void deadline_restart(struct deadline *deadline);
/* For while the peer waits for the server. Until the next restart, time runs out only if the peer
 * has left. */
void deadline_pause(struct deadline *deadline);
void deadline_stop(struct deadline *deadline);

/* The bytes of a body, in either direction, earn more time. */
static inline void deadline_extend(struct deadline *deadline, size_t bytes)
{
    deadline->moved += bytes;
}
