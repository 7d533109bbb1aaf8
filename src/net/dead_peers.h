/* Closes the connections of peers that vanished with a reply on its way. Keepalive does not probe
 * those, the kernel would retransmit for a quarter of an hour, and TCP_USER_TIMEOUT would also drop
 * a peer that is only slow to read. */
#pragma once

#include "connection.h"

/* To be called once a second. Checks some connections, from `*next_id` on. */
void dead_peers_check(struct pool *pool, uint64_t *next_id);
