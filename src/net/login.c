#include "login.h"

#include "relay.h"

/* A signature takes from a tenth of this to several times it, and cannot be interrupted. */
#define HANDSHAKE_TIME_PER_TURN MILLISECOND

enum { REVIEWS_PER_TURN = 128, CLOSES_PER_TURN = 64 };

static void shake_hands(struct connection *connection)
{
    const char *cause;

    if (!tls_stream_shake_hands(connection->tls, &cause)) {
        if (cause)
            connection_log_cause(connection, cause);
        connection_close(connection);
        return;
    }
    if (!connection_is_shaking_hands(connection) && connection->session.role != ROLE_NONE)
        connection_log_in(connection);
    connection_move(connection, CONNECTION_REPLYING, QUEUE_BACK);
}

void login_shake_hands(struct pool *pool)
{
    if (pool->counts[CONNECTION_HANDSHAKING] == 0)
        return;
    nanos deadline = clock_now() + HANDSHAKE_TIME_PER_TURN;
    do {
        shake_hands(connection_first(pool, CONNECTION_HANDSHAKING));
    } while (pool->counts[CONNECTION_HANDSHAKING] > 0 && clock_now() < deadline);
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
