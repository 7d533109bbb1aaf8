#include "deadline.h"

#include "net/turn.h"
#include "system/sockets.h"

#include <sys/socket.h>

enum { SLOWEST_BYTES_PER_SECOND = 16 * 1024 };

static void allow(struct deadline *deadline, double seconds)
{
    deadline->moved = 0;
    turn_set_timer(deadline->loop, &deadline->timer, seconds);
}

static void on_expiry(struct ev_loop *loop, ev_timer *timer, int events)
{
    struct deadline *deadline = timer->data;

    if (deadline->moved > 0) {
        allow(deadline, (double)deadline->moved / SLOWEST_BYTES_PER_SECOND);
    } else if (deadline->is_paused && !system_has_hung_up(deadline->socket)) {
        allow(deadline, DEADLINE_SECONDS);
    } else {
        deadline->has_passed = true;
        shutdown(deadline->socket, SHUT_RDWR);
    }
}

void deadline_init(struct deadline *deadline, struct ev_loop *loop, int socket)
{
    *deadline = (struct deadline){.loop = loop, .socket = socket};
    ev_init(&deadline->timer, on_expiry);
    deadline->timer.data = deadline;
    deadline_restart(deadline);
}

void deadline_restart(struct deadline *deadline)
{
    deadline->is_paused = false;
    allow(deadline, DEADLINE_SECONDS);
}

void deadline_pause(struct deadline *deadline)
{
    deadline->is_paused = true;
}

void deadline_stop(struct deadline *deadline)
{
    ev_timer_stop(deadline->loop, &deadline->timer);
}
