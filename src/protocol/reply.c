#include "reply.h"

#include <assert.h>

/* Formatting this much takes about as long as handling a job. */
enum { DATA_PER_UNIT_OF_WORK = 128 };

void reply_failure(struct session *session, enum result result)
{
    static const char *const lines[] = {
        [RESULT_NOT_FOUND] = "NOT_FOUND", [RESULT_NO_ROOM] = "OUT_OF_MEMORY",
        [RESULT_TIMED_OUT] = "TIMED_OUT", [RESULT_DEADLINE_SOON] = "DEADLINE_SOON",
        [RESULT_REFUSED] = "BAD_FORMAT",
    };
    assert(lines[result]);
    reply_line(session, lines[result]);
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
