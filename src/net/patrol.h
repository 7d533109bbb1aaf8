/* Closes the connections of peers that vanished with a reply on its way. Keepalive does not probe
 * those, the kernel would retransmit for a quarter of an hour, and TCP_USER_TIMEOUT would also drop
 * a peer that is only slow to read. */
#pragma once

#include <ev.h>
#include <stdint.h>

struct server;

struct patrol {
    ev_timer timer;
    uint64_t next_id; /* of a connection */
};

void patrol_start(struct server *server);
void patrol_stop(struct server *server);
