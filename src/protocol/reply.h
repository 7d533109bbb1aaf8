/* Writing replies. The session has its output whenever a handler runs. */
#pragma once

#include "protocol/session.h"

static inline struct buffer *reply_buffer(struct session *session)
{
    return &session->output->text;
}

static inline void reply_line(struct session *session, const char *line)
{
    buffer_add_string(reply_buffer(session), line);
    buffer_add_string(reply_buffer(session), "\r\n");
}

static inline void reply_number(struct session *session, const char *word, uint64_t number)
{
    buffer_add_string(reply_buffer(session), word);
    buffer_add_string(reply_buffer(session), " ");
    buffer_add_number(reply_buffer(session), number);
    reply_line(session, "");
}

/* The word for a failure. Every failure is written through this, so that hosts know of it. */
void reply_refusal(struct session *session, enum outcome outcome);
/* The same, with a reason after the word. */
void reply_refusal_because(struct session *session, enum outcome outcome, struct text reason);

/* The usual reply for anything but RESULT_OK and RESULT_PENDING. */
void reply_failure(struct session *session, enum result result);

/* For a command that changes what is stored: `success` waits until that is committed. So does a
 * failure, which may be due to another client's change. */
static inline void reply_to_change(struct session *session, enum result result, const char *success)
{
    output_await_journal(session->output);
    if (result == RESULT_OK)
        reply_line(session, success);
    else
        reply_failure(session, result);
}

/* To be called for each job id that a reply shows: a crash must not let it be issued again. */
static inline void reply_shows_id(struct session *session, uint64_t id)
{
    const struct journal *journal = session->service->engine->journal;
    if (journal && id > journal->committed_id)
        output_await_journal(session->output);
}

/* `<word> <id> <bytes>`, and the body. */
void reply_job(struct session *session, const char *word, struct job *job);

/* Whatever is added to the buffer between these two goes out as `OK <bytes>` and data. The first
 * returns what the second needs. */
static inline size_t reply_begin_data(struct session *session)
{
    return buffer_length(reply_buffer(session));
}
void reply_end_data(struct session *session, size_t start);

/* How a command goes on that is too long for one turn. Its state is in the session's `cursor`. */
struct slicer {
    /* Does a little work, and writes a few KiB at most. True if there is more to do. Nothing from
     * `start` on is sent until then. */
    bool (*step)(struct session *session, size_t start);
    /* Frees what the cursor holds, however the command ends. May be NULL. */
    void (*close)(struct session *session);
};

/* A handler's last act. `start` is from reply_begin_data. */
static inline void reply_in_slices(struct session *session, size_t start,
                                   const struct slicer *slicer, union cursor cursor)
{
    session->output->unfinished = buffer_length(reply_buffer(session)) - start;
    session->phase = PHASE_SLICING;
    session->slicer = slicer;
    session->cursor = cursor;
}

/* Like reply_begin_data, and writes the heading of a page of `count` entries. */
size_t reply_begin_page(struct session *session, uint64_t next, const char *key, size_t count);

/* How many entries a page may have: fewer than were asked for while buffers are short. */
size_t reply_page_size(const struct session *session, uint64_t asked);
