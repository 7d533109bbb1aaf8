#include "login.h"

#include "relay.h"

enum { REVIEWS_PER_TURN = 128, CLOSES_PER_TURN = 64 };

bool login_shake_hands(struct connection *connection)
{
    const char *cause;

    if (!tls_stream_shake_hands(connection->tls, &cause)) {
        if (cause)
            connection_log_cause(connection, cause);
        session_abort(&connection->session);
        connection_move(connection, CONNECTION_CLOSING, QUEUE_BACK);
        return false;
    }
    if (connection_is_shaking_hands(connection)) {
        connection->socket = SOCKET_EMPTY;
        connection_count_buffers(connection);
        connection_move(connection,
                        tls_stream_is_busy(connection->tls) ? CONNECTION_HANDSHAKING
                                                            : CONNECTION_REPLYING,
                        QUEUE_BACK);
        return false;
    }
    connection->socket = SOCKET_READABLE;
    if (connection->session.role != ROLE_NONE)
        connection_log_in(connection);
    return true;
}

bool login_close_oldest(struct pool *pool, const char *cause)
{
    const struct login *oldest = unauthenticated_oldest(&pool->unauthenticated);
    if (!oldest)
        return false;
    connection_log_cause(oldest->connection, cause);
    connection_close(oldest->connection);
    return true;
}

nanos login_expire(struct pool *pool)
{
    for (int closed = 0;; closed++) {
        const struct login *oldest = unauthenticated_oldest(&pool->unauthenticated);
        if (!oldest)
            return NEVER;
        if (oldest->deadline > pool->service->engine->now || closed == CLOSES_PER_TURN)
            return oldest->deadline;
        login_close_oldest(pool, connection_is_shaking_hands(oldest->connection)
                                     ? "it did not finish the TLS handshake in time"
                                     : "it sent no valid token in time");
    }
}

void login_review(struct pool *pool, uint64_t *next_id)
{
    for (int i = 0; i < REVIEWS_PER_TURN && *next_id != 0; i++) {
        struct connection *connection = connection_next(pool, next_id);
        if (!connection || !connection->token_id)
            continue;
        enum role role = access_role_of_token_id(pool->settings.access, connection->token_id);
        if (role != ROLE_NONE) {
            session_set_role(&connection->session, role);
            if (connection_is_relayed(connection))
                relay_role(connection);
        } else {
            connection_log_cause(connection, "its token has been removed");
            connection_abort(connection);
        }
    }
}
