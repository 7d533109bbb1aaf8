/* The connection between a standby and the active server. It carries all of the standby's clients,
 * as frames inside TLS, so what happened first at the standby arrives first.
 *
 * A frame is its type (1 byte), a stream's id (8), a length (4), and a payload of that length.
 * Frames of an unknown type, or for a stream that is gone, are ignored. */
#pragma once

#include "base/buffer.h"
#include "base/radix.h"
#include "protocol/service.h"
#include "tls_stream.h"

#include <ev.h>

enum frame_type {
    /* About the link. */
    FRAME_PING = 1, /* from the standby */
    FRAME_PONG,     /* the answer: why a put would be refused now, if it would */
    FRAME_LEAVING,  /* the standby is stopping: answer what has run, and close its connections */

    /* From the standby, to begin a stream: a role, and the peer's address. */
    FRAME_CONNECTION,
    FRAME_REQUEST,

    /* About a stream, either way. */
    FRAME_DATA,
    FRAME_CREDIT, /* how many more bytes the other end may send (4 bytes) */
    FRAME_END,    /* no more data follows */
    FRAME_CLOSE,  /* the stream is gone */

    /* About a client's connection. */
    FRAME_HANG_UP, /* the client will send no more, though some data may still be on its way */
    FRAME_TOKEN,   /* to the standby: the client has offered this token */
    FRAME_VERDICT, /* the answer: the role that it gives */
    FRAME_ROLE,    /* the role has changed, since the standby has reloaded its tokens */
};

enum { FRAME_MAX_PAYLOAD = 64 * 1024 };

struct frame {
    enum frame_type type;
    uint64_t stream_id;
    struct text payload;
};

/* Silence is counted in ticks, not in time, so that a server that was itself stopped for a while
 * does not blame the other. */
#define LINK_TICK_SECONDS 0.25

struct link {
    struct ev_loop *loop;
    ev_io watcher;
    struct tls_stream *tls;
    struct buffer input, output;
    bool is_connecting, has_news;
    int silent_ticks;
    const char *failure; /* NULL while it works */
    bool peer_is_gone;   /* it failed because the other end closed or refused it */

    /* These belong to stream.c. */
    struct radix streams;
    uint64_t last_stream_id;
    size_t spare_window;
};

enum link_end { LINK_CALLER, LINK_CALLED };

/* Takes over the socket, which a caller has begun to connect. NULL if memory ran out. */
struct link *link_new(struct ev_loop *loop, const struct service *service, struct tls_key *key,
                      int fd, enum link_end end);
/* It must have no streams left. */
void link_free(struct link *link);

/* The other end has shown that it has the key. */
static inline bool link_is_established(const struct link *link)
{
    return tls_stream_is_established(link->tls);
}

/* Goes on with the handshake, or reads, if the socket has news. */
void link_receive(struct link *link);
/* Takes the next whole frame, which is valid until the next link_receive. */
bool link_take_frame(struct link *link, struct frame *frame);

void link_add_frame(struct link *link, struct frame frame);
/* Adds the start of one. The caller adds the `length` bytes of its payload to `output`. */
void link_begin_frame(struct link *link, enum frame_type type, uint64_t stream_id, size_t length);
/* Sends what the socket will take. */
void link_send(struct link *link);

/* Fails the link once the other end has been silent for long. */
void link_tick(struct link *link);
