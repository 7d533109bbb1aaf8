/* Replies that have not been sent yet. Big bodies are pinned in place instead of copied. */
#pragma once

#include "base/buffer.h"
#include "engine/engine.h"

#include <sys/uio.h>

struct output {
    struct engine *engine;
    struct buffer text;
    struct buffer attachments; /* the pinned bodies, each with its place in the text */
    uint64_t text_sent;
    size_t body_sent;   /* of the first attachment */
    size_t body_length; /* unsent, in all attachments */

    /* Replies go once the journal has committed what they depend on. Under steady pipelining
     * `awaits` keeps rising, so older replies wait for a fixed position instead: the gate. */
    uint64_t awaits;
    size_t released; /* bytes at the front that may be sent */
    size_t gated;    /* bytes after those, which wait for `gate_position` */
    uint64_t gate_position;
    size_t unfinished; /* bytes at the back, of a reply that is still being written */

    size_t counted;  /* how much of its footprint the service's `buffered` includes */
    uint64_t traced; /* how much text, sent or not, the trace has seen */
};

/* NULL if memory ran out. */
struct output *output_new(struct engine *engine);
void output_free(struct output *output);

static inline size_t output_length(const struct output *output)
{
    return buffer_length(&output->text) + output->body_length;
}

/* The memory that it takes, without the pinned bodies. */
static inline size_t output_footprint(const struct output *output)
{
    return sizeof *output + output->text.capacity + output->attachments.capacity;
}

/* Running out of memory shows in `text.failed`. */
void output_add_body(struct output *output, struct job *job);

/* Whether a body that it has yet to send is all that is left of a job. */
bool output_keeps_deleted_job(const struct output *output);

/* Holds back everything added so far until the journal has committed all that it has. */
static inline void output_await_journal(struct output *output)
{
    if (output->engine->journal)
        output->awaits = output->engine->journal->appended;
}

/* Points up to `capacity` vectors at the bytes that may be sent now, and returns how many it used.
 * They are valid until the output next changes. */
int output_peek(struct output *output, struct iovec *vectors, int capacity);
/* Drops bytes that output_peek offered. */
void output_consume(struct output *output, size_t count);
