/* One turn of the loop. Watchers on sockets only note what is ready; the work is done in three
 * ev_prepare phases, whose order these priorities give. */
#pragma once

#include <ev.h>

enum turn_phase {
    TURN_RUN = EV_MAXPRI,   /* read, run commands, and then do what is due in the engine */
    TURN_STORE = 0,         /* hand the turn's changes to the log */
    TURN_REPLY = EV_MINPRI, /* send the replies whose changes are settled */
};
