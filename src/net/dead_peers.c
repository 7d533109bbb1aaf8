#include "dead_peers.h"

#include "tcp.h"

enum { CHECKS_PER_SECOND = 512 };

void dead_peers_check(struct pool *pool, uint64_t *next_id)
{
    struct connection *connection;

    for (int i = 0; i < CHECKS_PER_SECOND && (connection = connection_next(pool, next_id)); i++) {
        if (tcp_peer_has_vanished(connection->watcher.fd))
            connection_abort(connection);
    }
}
