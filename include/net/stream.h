/* One conversation over the link between a standby and the active server: a client's connection,
 * or an HTTP request. Each end owns its own struct stream.
 *
 * An end sends only as much as the other has given it credit for. So a client that does not read
 * holds up no other, and whatever arrives on the link can be read at once. */
#pragma once

#include "base/buffer.h"
#include "net/address.h"
#include "protocol/command.h"

#include <sys/uio.h>

struct frame;

struct stream {
    /* Whom it is for, as the standby found when it began. */
    enum role role;
    char peer[ADDRESS_TEXT_SIZE];

    struct buffer input; /* see stream_consume */
    uint32_t credit;     /* how much may be written now */
    bool has_ended;      /* nothing will follow `input` */
    bool is_lost;        /* the link failed, as opposed to the other end closing it */

    /* Told of each frame for it, and must only take note. May be NULL. */
    void (*on_frame)(void *owner, const struct frame *frame);
    void *owner;

    /* The rest is stream.c's. */
    struct link *link; /* NULL once the other end is gone */
    uint64_t id;
    uint32_t window;   /* the most that `input` and `promised` may add up to */
    uint32_t promised; /* the other end's credit */
    bool has_sent_end, was_starved;
};

/* What is left in `input` can still be read. */
static inline bool stream_is_closed(const struct stream *stream)
{
    return !stream->link;
}

/* Drops bytes from `input`, which lets the other end send more. */
void stream_consume(struct stream *stream, size_t count);

/* Both return how many bytes the credit allowed. A closed stream drops them all. */
size_t stream_write(struct stream *stream, struct text bytes);
size_t stream_write_vectors(struct stream *stream, const struct iovec *vectors, int count);
/* Nothing more will be written. It may be called again. */
void stream_end(struct stream *stream);

/* Tells the other end, and frees it. */
void stream_free(struct stream *stream);
