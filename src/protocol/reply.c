#include "reply.h"

#include "yaml.h"

#include <assert.h>

/* Formatting this much takes about as long as handling a job. */
enum { DATA_PER_UNIT_OF_WORK = 128 };

enum { SHORT_PAGE = 16 };

static void add_refusal(struct session *session, enum outcome outcome)
{
    static const char *const words[] = {
        [OUTCOME_UNKNOWN_COMMAND] = "UNKNOWN_COMMAND",
        [OUTCOME_BAD_FORMAT] = "BAD_FORMAT",
        [OUTCOME_EXPECTED_CRLF] = "EXPECTED_CRLF",
        [OUTCOME_UNAUTHORIZED] = "UNAUTHORIZED",
        [OUTCOME_NOT_FOUND] = "NOT_FOUND",
        [OUTCOME_NOT_IGNORED] = "NOT_IGNORED",
        [OUTCOME_TOO_BIG] = "JOB_TOO_BIG",
        [OUTCOME_DRAINING] = "DRAINING",
        [OUTCOME_NO_ROOM] = "OUT_OF_MEMORY",
        [OUTCOME_TIMED_OUT] = "TIMED_OUT",
        [OUTCOME_DEADLINE_SOON] = "DEADLINE_SOON",
    };
    assert(words[outcome]);
    session->outcome = outcome;
    buffer_add_string(reply_buffer(session), words[outcome]);
}

void reply_refusal(struct session *session, enum outcome outcome)
{
    add_refusal(session, outcome);
    reply_line(session, "");
}

void reply_refusal_because(struct session *session, enum outcome outcome, struct text reason)
{
    add_refusal(session, outcome);
    buffer_add_string(reply_buffer(session), " ");
    buffer_add_text(reply_buffer(session), reason);
    reply_line(session, "");
}

void reply_failure(struct session *session, enum result result)
{
    static const enum outcome outcomes[] = {
        [RESULT_NOT_FOUND] = OUTCOME_NOT_FOUND, [RESULT_NO_ROOM] = OUTCOME_NO_ROOM,
        [RESULT_TIMED_OUT] = OUTCOME_TIMED_OUT, [RESULT_DEADLINE_SOON] = OUTCOME_DEADLINE_SOON,
        [RESULT_REFUSED] = OUTCOME_BAD_FORMAT,
    };
    reply_refusal(session, outcomes[result]);
}

size_t reply_page_size(const struct session *session, uint64_t asked)
{
    return service_is_short_of_buffers(session->service) ? min(asked, SHORT_PAGE) : asked;
}

size_t reply_begin_page(struct session *session, uint64_t next, const char *key, size_t count)
{
    struct buffer *buffer = reply_buffer(session);
    size_t start = reply_begin_data(session);

    yaml_start(buffer);
    yaml_number(buffer, "next: ", next);
    buffer_add_string(buffer, key);
    buffer_add_string(buffer, count > 0 ? ":\n" : ": []\n");
    return start;
}

void reply_job(struct session *session, const char *word, struct job *job)
{
    struct buffer *buffer = reply_buffer(session);

    reply_shows_id(session, job->id);
    buffer_add_string(buffer, word);
    buffer_add_string(buffer, " ");
    buffer_add_number(buffer, job->id);
    reply_number(session, "", job->size);
    output_add_body(session->output, job);
    reply_line(session, "");
}

void reply_end_data(struct session *session, size_t start)
{
    struct buffer *buffer = reply_buffer(session);
    char header[sizeof "OK \r\n" + NUMBER_MAX_LENGTH];
    size_t length = buffer_length(buffer) - start;

    session->service->engine->work += length / DATA_PER_UNIT_OF_WORK;
    char *end = number_write(mempcpy(header, "OK ", 3), length);
    end = mempcpy(end, "\r\n", 2);
    buffer_insert(buffer, start, (struct text){header, (size_t)(end - header)});
    reply_line(session, "");
}
