#include "login.h"

/* A signature takes from a tenth of this to several times it, and cannot be interrupted. */
#define HANDSHAKE_TIME_PER_TURN MILLISECOND

enum { REVIEWS_PER_TURN = 128 };

enum role login_authenticate(struct session *session, struct text token)
{
    struct connection *connection = container_of(session, struct connection, session);
    struct server *server = connection_server(connection);

    /* So that clients can be given their tokens before the server asks for them. */
    if (!access_has_tokens(server->settings.access))
        return session->role;

    struct grant grant = access_check_token(server->settings.access, token);
    if (grant.role == ROLE_NONE) {
        acceptor_log_refusal(server, connection->watcher.fd, "its token is not known");
        return ROLE_NONE;
    }
    connection->token_id = grant.token_id;
    strangers_remove(server, connection);
    return grant.role;
}

static void shake_hands(struct server *server, struct connection *connection)
{
    const char *cause;

    if (!tls_stream_shake_hands(connection->tls, &cause)) {
        if (cause)
            acceptor_log_refusal(server, connection->watcher.fd, cause);
        connection_close(connection);
        return;
    }
    if (!connection_is_shaking_hands(connection) && connection->session.role != ROLE_NONE)
        strangers_remove(server, connection);
    list_append(&server->to_reply, &connection->link);
}

void login_shake_hands(struct server *server)
{
    if (list_is_empty(&server->to_shake_hands))
        return;
    nanos deadline = clock_now() + HANDSHAKE_TIME_PER_TURN;
    do {
        shake_hands(server, connection_pop(&server->to_shake_hands));
    } while (!list_is_empty(&server->to_shake_hands) && clock_now() < deadline);
}

static void review(struct server *server, struct connection *connection)
{
    struct session *session = &connection->session;

    session_set_role(session,
                     access_role_of_token_id(server->settings.access, connection->token_id));
    if (session->role == ROLE_NONE) {
        acceptor_log_refusal(server, connection->watcher.fd, "its token has been removed");
        connection_abort(connection);
    }
}

void login_review(struct server *server)
{
    for (int i = 0; i < REVIEWS_PER_TURN && server->next_to_review > 0; i++) {
        struct connection *connection = connection_next(server, &server->next_to_review);
        if (connection && connection->token_id)
            review(server, connection);
    }
}
