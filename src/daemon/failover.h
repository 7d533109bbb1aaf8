/* --postgres: the daemon's life as one of the servers that share a queue. */
#pragma once

#include "daemon.h"

/* Opens the socket of --peer-listen, if that is given. Logs the cause of a failure. */
bool failover_listen(struct listen_set *peer_sockets, const struct options *options);

/* Serves, in whichever role, until the daemon is told to stop. False, having logged the cause, if
 * it cannot go on. */
bool failover_run(struct daemon *daemon, struct listen_set *peer_sockets);
