#include "protocol/output.h"

#include <assert.h>

/* Below this, a copy costs less than another vector does in the kernel. */
enum { ATTACH_FROM = 4096 };

struct attachment {
    uint64_t position; /* how much text, sent or not, goes before it */
    struct job *job;
};

static struct attachment *attachments_of(const struct output *output, size_t *count)
{
    struct text bytes = buffer_text(&output->attachments);
    *count = bytes.length / sizeof(struct attachment);
    return (struct attachment *)bytes.data;
}

struct output *output_new(struct engine *engine)
{
    struct memory *memory = engine->memory;
    struct output *output = memory_alloc(memory, sizeof *output);
    if (output) {
        *output = (struct output){.engine = engine};
        output->text = output->attachments = buffer_new(memory);
        memory->buffered += sizeof *output;
    }
    return output;
}

void output_free(struct output *output)
{
    size_t count;
    const struct attachment *attachments = attachments_of(output, &count);
    for (size_t i = 0; i < count; i++)
        job_unpin(output->engine, attachments[i].job);
    buffer_free(&output->attachments);
    buffer_free(&output->text);
    output->engine->memory->buffered -= sizeof *output;
    memory_free(output->engine->memory, output, sizeof *output);
}

void output_add_body(struct output *output, struct job *job)
{
    if (job->size < ATTACH_FROM) {
        buffer_add_text(&output->text, job_body(job));
        return;
    }

    struct attachment attachment = {output->text_sent + buffer_length(&output->text), job};
    if (!buffer_reserve(&output->attachments, sizeof attachment) || !job_pin(output->engine, job)) {
        output->text.failed = true;
        return;
    }
    buffer_add(&output->attachments, &attachment, sizeof attachment);
    output->body_length += job->size;
}

bool output_keeps_deleted_job(const struct output *output)
{
    size_t count;
    const struct attachment *attachments = attachments_of(output, &count);

    for (size_t i = 0; i < count; i++) {
        if (attachments[i].job->state == JOB_DETACHED)
            return true;
    }
    return false;
}

static void release(struct output *output)
{
    const struct journal *journal = output->engine->journal;
    size_t finished = output_length(output) - output->unfinished;

    if (journal && journal->holds_all_replies && finished > output->released + output->gated)
        output_await_journal(output);
    if (!journal || output->awaits <= journal->committed) {
        output->released = finished;
        output->gated = output->gate_position = 0;
    } else if (output->gated == 0 || output->gate_position <= journal->committed) {
        output->released += output->gated;
        output->gated = finished - output->released;
        output->gate_position = output->awaits;
    }
}

int output_peek(struct output *output, struct iovec *vectors, int capacity)
{
    release(output);

    size_t count, next = 0, left = output->released, body_sent = output->body_sent;
    const struct attachment *attachments = attachments_of(output, &count);
    struct text text = buffer_text(&output->text);
    uint64_t position = output->text_sent;

    int used = 0;
    for (; used < capacity && left > 0; used++) {
        struct text piece = text;
        if (next < count && attachments[next].position == position) {
            piece = text_after(job_body(attachments[next++].job), body_sent);
            body_sent = 0;
        } else {
            if (next < count)
                piece.length = attachments[next].position - position;
            text = text_after(text, piece.length);
            position += piece.length;
        }
        size_t length = min(piece.length, left);
        vectors[used] = (struct iovec){(void *)piece.data, length};
        left -= length;
    }
    return used;
}

/* Drops up to `limit` bytes of the first piece, and returns how many. */
static size_t consume_piece(struct output *output, size_t limit)
{
    size_t count;
    const struct attachment *first = attachments_of(output, &count);

    if (count == 0 || first->position > output->text_sent) {
        if (count > 0 && first->position - output->text_sent < limit)
            limit = first->position - output->text_sent;
        buffer_consume(&output->text, limit);
        output->text_sent += limit;
        return limit;
    }

    size_t unsent = first->job->size - output->body_sent;
    if (limit < unsent) {
        output->body_sent += limit;
    } else {
        limit = unsent;
        output->body_sent = 0;
        job_unpin(output->engine, first->job);
        buffer_consume(&output->attachments, sizeof *first);
    }
    output->body_length -= limit;
    return limit;
}

void output_consume(struct output *output, size_t count)
{
    assert(count <= output->released);
    output->released -= count;
    while (count > 0)
        count -= consume_piece(output, count);
}
