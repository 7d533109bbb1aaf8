/* A socket joined to a session. */
#pragma once

#include "protocol/session.h"
#include "reactor.h"

struct connection {
    struct session session;
    ev_io watcher;             /* its data is the server */
    struct list link;          /* in one of the server's lists */
    struct buffer input;       /* what the session has not taken yet */
    struct tls_stream *tls;    /* NULL if it is plain */
    struct stranger *stranger; /* NULL once it has a role, and has shaken hands */
    uint64_t token_id;         /* of the token that gave it its role, or 0 */
    bool is_due;               /* in one of the lists whose names start with `to_` */
    bool awaits_reply;         /* it has been run, and its turn's second half is still to come */
    bool is_readable;
    bool is_at_end;     /* the peer's last byte has been read */
    bool has_work_left; /* the session stopped before it needed more input */
    bool is_in_hangups;
};

static inline struct server *connection_server(const struct connection *connection)
{
    return connection->watcher.data;
}

static inline bool connection_is_shaking_hands(const struct connection *connection)
{
    return connection->tls && !tls_stream_is_established(connection->tls);
}

/* Takes the first off one of the server's lists. NULL if there is none. */
static inline struct connection *connection_pop(struct list *list)
{
    struct list *link = list_pop(list);
    return link ? container_of(link, struct connection, link) : NULL;
}

/* Walks those whose sessions are not over: returns the first from `*next_id` on, and moves that
 * past it. After the last, it returns NULL and sets `*next_id` to 0. */
struct connection *connection_next(struct server *server, uint64_t *next_id);

/* False, leaving the socket to the caller, if memory ran out. */
bool connection_open(struct server *server, int fd, bool is_tls, enum role role);
void connection_close(struct connection *connection);
/* session_end, from outside the connection's own turn. */
void connection_end(struct connection *connection);
void connection_abort(struct connection *connection);
/* Closes a socket without the reset that would cost the peer its last replies. */
void connection_close_socket(struct server *server, int fd);

/* The two halves of a connection's turn. It has been taken off its list for them, and each puts it
 * on the right one or closes it. */
void connection_run(struct connection *connection);
void connection_reply(struct connection *connection);

/* For struct hangups. */
void connection_notice_hangup(void *connection);
