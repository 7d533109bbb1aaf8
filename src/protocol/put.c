#include "engine/key.h"
#include "handlers.h"

#include <assert.h>

enum { PRIORITY, DELAY, TTR, SIZE, KEY };

void put_refuse(struct session *session, const struct request *request, const char *reply)
{
    reply_line(session, reply);
    session->phase = PHASE_REFUSED_BODY;
    session->remaining = request->arguments[SIZE].number + 2;
}

static struct job *begin_job(struct session *session, const struct request *request)
{
    struct engine *engine = engine_of(session);
    const struct argument *arguments = request->arguments;

    struct job *job = client_begin_put(engine, session->client, (uint32_t)arguments[SIZE].number);
    if (!job)
        return NULL;
    job->priority = (uint32_t)arguments[PRIORITY].number;
    job->delay = arguments[DELAY].number;
    job->ttr = (uint32_t)arguments[TTR].number;
    if (request->count > KEY && !key_attach(engine, job, tube_name(session->client->used),
                                            arguments[KEY].text, arguments[KEY].number)) {
        job_free(engine, job);
        return NULL;
    }
    return job;
}

void run_put(struct session *session, const struct request *request)
{
    if (request->arguments[SIZE].number > session->service->max_job_size) {
        put_refuse(session, request, "JOB_TOO_BIG");
        return;
    }
    if (session->service->draining) {
        put_refuse(session, request, "DRAINING");
        return;
    }
    session->job = begin_job(session, request);
    if (!session->job) {
        put_refuse(session, request, "OUT_OF_MEMORY");
        return;
    }
    session->phase = PHASE_BODY;
    session->remaining = session->job->size;
}

static char *rest_of_body(const struct session *session)
{
    return session->job->body + session->job->size - session->remaining;
}

struct iovec session_body_space(const struct session *session)
{
    if (session->phase != PHASE_BODY)
        return (struct iovec){0};
    return (struct iovec){rest_of_body(session), session->remaining};
}

void session_took_body(struct session *session, size_t count)
{
    assert(session->phase == PHASE_BODY && count <= session->remaining);
    session->remaining -= count;
}

static void insert(struct session *session, struct job *job)
{
    static const char *const states[] = {
        [JOB_READY] = " READY",   [JOB_DELAYED] = " DELAYED",  [JOB_RESERVED] = " RESERVED",
        [JOB_BURIED] = " BURIED", [JOB_DETACHED] = " DELETED",
    };
    struct put_outcome outcome;

    enum result result = client_put(engine_of(session), session->client, job, &outcome);
    if (result != RESULT_OK) {
        reply_failure(session, result);
        return;
    }
    output_await_journal(session->output);
    buffer_add_string(reply_buffer(session), "INSERTED ");
    buffer_add_number(reply_buffer(session), outcome.id);
    if (outcome.repeats_key)
        buffer_add_string(reply_buffer(session), states[outcome.state]);
    reply_line(session, "");
}

size_t put_take_body(struct session *session, struct text input)
{
    size_t length = min(input.length, session->remaining);

    memcpy(rest_of_body(session), input.data, length);
    session_took_body(session, length);
    if (input.length - length < 2)
        return length;

    session->phase = PHASE_LINE;
    if (memcmp(input.data + length, "\r\n", 2) != 0) {
        client_cancel_put(engine_of(session), session->job);
        reply_line(session, "EXPECTED_CRLF");
    } else if (session->service->draining) {
        client_cancel_put(engine_of(session), session->job);
        reply_line(session, "DRAINING");
    } else {
        insert(session, session->job);
    }
    return length + 2;
}
