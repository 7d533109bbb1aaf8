/* The streams of a link: how they begin, get their frames, and are lost. */
#pragma once

#include "link.h"
#include "net/stream.h"

/* At the standby. `type` is FRAME_CONNECTION or FRAME_REQUEST. NULL if memory ran out. */
struct stream *streams_begin(struct link *link, enum frame_type type, enum role role,
                             const char *peer);
/* At the active server, for such a frame. NULL, having told the standby, on failure. */
struct stream *streams_accept(struct link *link, const struct frame *frame);

/* Hands any other frame to its stream. */
void streams_deliver(struct link *link, const struct frame *frame);
/* Closes them all, for a link that is about to be freed. Each owner gets a FRAME_CLOSE. */
void streams_lose(struct link *link);

/* Sends a frame about the stream, unless it is closed. */
void stream_signal(struct stream *stream, enum frame_type type, struct text payload);
void stream_signal_role(struct stream *stream, enum frame_type type, enum role role);
/* The role that a frame begins with. One that this release does not know is none. */
enum role frame_role(const struct frame *frame);
