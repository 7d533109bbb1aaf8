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

/* The usual reply for anything but RESULT_OK and RESULT_PENDING. */
void reply_failure(struct session *session, enum result result);

/* For a command that changes what is stored: `success` waits until that is settled. So does a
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

/* The same for data that can be too long for one turn. Each step of the listing starts with
 * reply_resume_data, and ends with reply_end_data or this, which holds back what it has. */
static inline void reply_suspend_data(struct session *session, size_t start)
{
    session->output->unfinished = buffer_length(reply_buffer(session)) - start;
}

static inline size_t reply_resume_data(struct session *session)
{
    size_t start = buffer_length(reply_buffer(session)) - session->output->unfinished;
    session->output->unfinished = 0;
    return start;
}
