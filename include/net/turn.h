/* One turn of the loop. Watchers on sockets only note what is ready; the work is done in
 * ev_prepare phases, whose order these priorities give. */
#pragma once

#include <ev.h>

enum turn_phase {
    TURN_CONNECTIONS = EV_MAXPRI, /* read, run commands, and then do what is due in the engine */
    TURN_RUN = EV_MAXPRI - 1,     /* run HTTP requests, now that closed connections are gone */
    TURN_STORE = 0,               /* hand the turn's changes to the log */
    TURN_ROLE = -1,               /* act on what the log has learnt about the other servers */
    TURN_REPLY = EV_MINPRI,       /* send the replies whose changes are committed */
};

/* Starts a timer afresh, whether or not it is running. */
static inline void turn_set_timer(struct ev_loop *loop, ev_timer *timer, double seconds)
{
    ev_timer_stop(loop, timer);
    ev_timer_set(timer, seconds, 0);
    ev_timer_start(loop, timer);
}

/* Makes a watcher wait for these events, or stops it if there are none. */
static inline void turn_watch(struct ev_loop *loop, ev_io *watcher, int events)
{
    if (events == (ev_is_active(watcher) ? watcher->events & (EV_READ | EV_WRITE) : 0))
        return;
    ev_io_stop(loop, watcher);
    ev_io_modify(watcher, events);
    if (events)
        ev_io_start(loop, watcher);
}

/* The callback of a timer that only ends the loop's wait: the turn that follows does the work. */
static inline void turn_wake(struct ev_loop *loop, ev_timer *timer, int events)
{
}
