/* Kicking, moving, retrying, flushing, pausing and draining. */
#include "engine/bulk.h"
#include "engine/lanes.h"
#include "handlers.h"

/* Before a call that starts a task. `word` is to give its count. */
static void expect_task(struct session *session, const char *word)
{
    session->phase = PHASE_IN_TASK;
    session->task_reply = word;
}

void operate_answer_task(struct session *session, enum result result, uint64_t count)
{
    if (result == RESULT_PENDING)
        return;
    session->phase = PHASE_LINE;

    /* A task that ran out of room on the way says how far it got. */
    output_await_journal(session->output);
    if (result == RESULT_OK || count > 0)
        reply_number(session, session->task_reply, count);
    else
        reply_failure(session, result);
}

static void kick(struct session *session, struct tube *tube, enum job_state state, uint64_t bound,
                 bool with_lanes)
{
    expect_task(session, "KICKED");
    enum result result =
        engine_kick(engine_of(session), session->client, tube, state, bound, with_lanes);
    operate_answer_task(session, result, 0);
}

void run_kick(struct session *session, const struct request *request)
{
    struct tube *tube = session->client->used;
    enum job_state state = lanes_counts(tube)->in_state[JOB_BURIED] > 0 ? JOB_BURIED : JOB_DELAYED;
    kick(session, tube, state, request->arguments[0].number, true);
}

void run_kick_tube(struct session *session, const struct request *request)
{
    enum job_state state = request->arguments[1].number;
    if (state != JOB_BURIED && state != JOB_DELAYED) {
        reply_failure(session, RESULT_REFUSED);
        return;
    }
    struct tube *tube = named_tube(session, request);
    if (tube)
        kick(session, tube, state, request->arguments[2].number, false);
}

void run_kick_job(struct session *session, const struct request *request)
{
    uint64_t id = request->arguments[0].number;
    reply_to_change(session, engine_kick_job(engine_of(session), id), "KICKED");
}

void run_move_job(struct session *session, const struct request *request)
{
    const struct argument *arguments = request->arguments;
    enum result result =
        engine_move_job(engine_of(session), arguments[0].number, arguments[1].text);
    reply_to_change(session, result, "MOVED 1");
}

void run_move_jobs(struct session *session, const struct request *request)
{
    const struct argument *arguments = request->arguments;
    if (arguments[2].number == JOB_RESERVED) {
        reply_failure(session, RESULT_REFUSED);
        return;
    }
    struct tube *from = named_tube(session, request);
    if (!from)
        return;
    expect_task(session, "MOVED");
    enum result result = engine_move(engine_of(session), session->client, from, arguments[1].text,
                                     arguments[2].number, arguments[3].number);
    operate_answer_task(session, result, 0);
}

void run_retry_job(struct session *session, const struct request *request)
{
    uint64_t id = request->arguments[0].number;
    reply_to_change(session, engine_retry_job(engine_of(session), id), "RETRIED 1");
}

void run_retry_jobs(struct session *session, const struct request *request)
{
    const struct argument *arguments = request->arguments;
    if (arguments[1].number == JOB_RESERVED) {
        reply_failure(session, RESULT_REFUSED);
        return;
    }
    struct tube *tube = named_tube(session, request);
    if (!tube)
        return;
    expect_task(session, "RETRIED");
    enum result result = engine_retry(engine_of(session), session->client, tube,
                                      arguments[1].number, arguments[2].number);
    operate_answer_task(session, result, 0);
}

void run_flush_tube(struct session *session, const struct request *request)
{
    enum job_state state = request->count > 1 ? request->arguments[1].number : JOB_STATE_COUNT;
    struct tube *tube = named_tube(session, request);
    if (!tube)
        return;
    expect_task(session, "FLUSHED");
    operate_answer_task(session, engine_flush(engine_of(session), session->client, tube, state), 0);
}

void run_pause_tube(struct session *session, const struct request *request)
{
    struct tube *tube = named_tube(session, request);
    if (!tube)
        return;
    enum result result = engine_pause(engine_of(session), tube, request->arguments[1].number);
    reply_to_change(session, result, "PAUSED");
}

static void set_draining(struct session *session, bool is_draining, const char *reply)
{
    bool is_set = service_set_draining(session->service, is_draining);

    /* Only servers that share a queue store it. */
    if (session->service->failover)
        reply_to_change(session, is_set ? RESULT_OK : RESULT_NO_ROOM, reply);
    else
        reply_line(session, reply);
}

void run_drain(struct session *session, const struct request *request)
{
    set_draining(session, true, "DRAINING");
}

void run_undrain(struct session *session, const struct request *request)
{
    set_draining(session, false, "NOT_DRAINING");
}
