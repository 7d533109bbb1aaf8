/* A socket joined to a session: its life, and its moves between states. receive.h and send.h have
 * the two halves of its turn. */
#pragma once

#include "net/stream.h"
#include "pool.h"
#include "protocol/session.h"

/* What a read of the socket would find. */
enum socket_input { SOCKET_EMPTY, SOCKET_READABLE, SOCKET_AT_END };

/* Input that the session has not taken yet: the bytes from `start` on. */
struct kept_input {
    char *bytes; /* NULL if there are none */
    uint32_t start, size;
};

struct connection {
    struct session session;
    ev_io watcher;    /* its data is the pool */
    struct list link; /* in the pool's queue for its state */
    struct kept_input kept;
    struct tls_stream *tls; /* NULL if it is plain */
    struct login *login;    /* NULL once it has a role, and has shaken hands */
    struct stream *stream;  /* NULL unless it is relayed or remote */
    uint64_t token_id;      /* of the token that gave it its role, or 0 */
    uint32_t counted;       /* its input and TLS buffers, in the service's `buffered` */
    uint32_t stalled_bytes; /* while stalled: all its buffers, in the pool's `stalled_bytes` */
    uint32_t stalled_since; /* in seconds of uptime */
    uint8_t state;          /* enum connection_state */
    uint8_t socket;         /* enum socket_input */
    bool has_work_left;     /* the session stopped before it needed more input */
    bool sends_much;        /* too much for receive_ahead */
};

static inline struct pool *connection_pool(const struct connection *connection)
{
    return connection->watcher.data;
}

static inline bool connection_is_shaking_hands(const struct connection *connection)
{
    return connection->tls && !tls_stream_is_established(connection->tls);
}

/* See remote.h. */
static inline bool connection_is_remote(const struct connection *connection)
{
    return connection->watcher.fd < 0;
}

/* See relay.h. */
static inline bool connection_is_relayed(const struct connection *connection)
{
    return connection->stream && !connection_is_remote(connection);
}

/* False, leaving the socket or the stream to the caller, if memory ran out. */
bool connection_open(struct pool *pool, int fd, bool is_tls, enum role role);
bool connection_open_remote(struct pool *pool, struct stream *stream);
void connection_close(struct connection *connection);
/* Closes a socket without the reset that would cost the peer its last replies. */
void connection_close_socket(struct pool *pool, int fd);

/* session_end and session_abort, from outside the connection's own turn. */
void connection_end(struct connection *connection);
void connection_abort(struct connection *connection);
/* Ends it through no fault of its client's, who can come back for the jobs that it holds. */
void connection_cut_off(struct connection *connection);

/* Each gives it a turn: to send, to read, or to be read to its end before any other runs. */
void connection_wake(struct connection *connection);
void connection_note_input(struct connection *connection);
void connection_note_hang_up(struct connection *connection);

/* The role that a token gives, which the connection then has; or ROLE_NONE. */
enum role connection_check_token(struct connection *connection, struct text token);
/* It has shaken hands, and has a role. */
void connection_log_in(struct connection *connection);

enum queue_end { QUEUE_BACK, QUEUE_FRONT };

/* The one way in which a connection's state changes. */
void connection_move(struct connection *connection, enum connection_state state,
                     enum queue_end end);

/* The first in a state's queue, or NULL. */
static inline struct connection *connection_first(const struct pool *pool,
                                                  enum connection_state state)
{
    return pool->counts[state] ? container_of(pool->queues[state].next, struct connection, link)
                               : NULL;
}

/* Walks those whose sessions are not over: returns the first from `*next_id` on, and moves that
 * past it. After the last, it returns NULL and sets `*next_id` to 0. */
struct connection *connection_next(struct pool *pool, uint64_t *next_id);

/* Queues every connection whose peer has newly hung up. False if there is none. */
bool connection_find_hangups(struct pool *pool);

/* `events` are libev's. */
void connection_watch(struct connection *connection, int events);

static inline struct text connection_kept(const struct connection *connection)
{
    struct kept_input kept = connection->kept;
    return (struct text){kept.bytes ? kept.bytes + kept.start : "", kept.size - kept.start};
}

/* Replaces the kept input with a copy of this. Aborts the session if memory ran out. */
void connection_keep(struct connection *connection, struct text input);
/* Brings the service's `buffered` up to date. */
void connection_count_buffers(struct connection *connection);

/* Logs why a peer is not let in, or not kept; without -V, no more than one such line a second. */
void connection_log_refusal(struct pool *pool, const char *address, const char *cause);
void connection_log_cause(const struct connection *connection, const char *cause);
