/* A socket joined to a session. */
#pragma once

#include "protocol/session.h"
#include "reactor.h"

struct connection {
    struct session session;
    ev_io watcher;       /* its data is the server */
    struct list link;    /* in one of the server's lists */
    struct buffer input; /* what the session has not taken yet */
    bool is_due;         /* in `to_run` or `to_reply` */
    bool is_readable;
    bool is_at_end;     /* the peer's last byte has been read */
    bool has_work_left; /* the session stopped before it needed more input */
    bool is_in_hangups;
};

/* False, leaving the socket to the caller, if memory ran out. */
bool connection_open(struct server *server, int fd);
void connection_close(struct connection *connection);
/* Closes a socket without the reset that would cost the peer its last replies. */
void connection_close_socket(struct server *server, int fd);

/* The two halves of a connection's turn. It has been taken off its list for them, and each puts it
 * on the right one or closes it. */
void connection_run(struct connection *connection);
void connection_reply(struct connection *connection);

/* For struct hangups. */
void connection_notice_hangup(void *connection);
