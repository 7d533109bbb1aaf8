/* Choosing tubes, and a worker's dealings with its jobs. */
#include "handlers.h"

void run_use(struct session *session, const struct request *request)
{
    enum result result =
        client_use(engine_of(session), session->client, request->arguments[0].text);
    session->tubes_in_doubt &= ~COMMAND_ON_USED_TUBE;
    if (result == RESULT_OK)
        run_list_tube_used(session, request);
    else
        reply_failure(session, result);
}

static void answer_watching(struct session *session, enum result result)
{
    if (result == RESULT_OK)
        reply_number(session, "WATCHING", session->client->watch_count);
    else if (result == RESULT_REFUSED)
        reply_refusal(session, OUTCOME_NOT_IGNORED);
    else
        reply_failure(session, result);
}

void run_watch(struct session *session, const struct request *request)
{
    struct text tube = request->arguments[0].text;
    session->tubes_in_doubt &= ~COMMAND_ON_WATCHED_TUBES;
    answer_watching(session, client_watch(engine_of(session), session->client, tube));
}

void run_ignore(struct session *session, const struct request *request)
{
    struct text tube = request->arguments[0].text;
    answer_watching(session, client_ignore(engine_of(session), session->client, tube));
}

void work_answer_reserve(struct session *session, enum result result, struct job *job)
{
    if (result == RESULT_PENDING)
        return;
    session->phase = PHASE_LINE;
    if (result == RESULT_OK)
        reply_job(session, "RESERVED", job);
    else
        reply_failure(session, result);
}

void run_reserve(struct session *session, const struct request *request)
{
    nanos timeout = request->count > 0 ? request->arguments[0].number : NEVER;
    struct job *job = NULL;

    session->phase = PHASE_RESERVING;
    enum result result = client_reserve(engine_of(session), session->client,
                                        session->peer_hung_up ? 0 : timeout, &job);
    work_answer_reserve(session, result, job);
}

void run_reserve_job(struct session *session, const struct request *request)
{
    uint64_t id = request->arguments[0].number;
    struct job *job = NULL;
    enum result result = client_reserve_job(engine_of(session), session->client, id, &job);
    work_answer_reserve(session, result, job);
}

void run_delete(struct session *session, const struct request *request)
{
    uint64_t id = request->arguments[0].number;
    reply_to_change(session, client_delete(engine_of(session), session->client, id), "DELETED");
}

static bool take_id(struct text *ids, uint64_t *id)
{
    return number_parse(request_take_word(ids), UINT64_MAX, id);
}

bool work_accepts_ids(struct text ids)
{
    uint64_t id;
    for (int count = 0; ids.length > 0; count++) {
        if (count == COMMAND_MAX_PAGE || !take_id(&ids, &id))
            return false;
    }
    return true;
}

void run_delete_batch(struct session *session, const struct request *request)
{
    struct text ids = request->tail;
    uint64_t id, deleted = 0, count = 0;

    for (; take_id(&ids, &id); count++)
        deleted += client_delete(engine_of(session), session->client, id) == RESULT_OK;
    output_await_journal(session->output);
    buffer_add_string(reply_buffer(session), "DELETED_BATCH ");
    buffer_add_number(reply_buffer(session), deleted);
    reply_number(session, "", count - deleted);
}

void run_release(struct session *session, const struct request *request)
{
    const struct argument *arguments = request->arguments;
    enum result result = client_release(engine_of(session), session->client, arguments[0].number,
                                        (uint32_t)arguments[1].number, arguments[2].number);
    reply_to_change(session, result, "RELEASED");
}

void run_bury(struct session *session, const struct request *request)
{
    const struct argument *arguments = request->arguments;
    enum result result = client_bury(engine_of(session), session->client, arguments[0].number,
                                     (uint32_t)arguments[1].number);
    reply_to_change(session, result, "BURIED");
}

void run_touch(struct session *session, const struct request *request)
{
    enum result result =
        client_touch(engine_of(session), session->client, request->arguments[0].number);
    if (result == RESULT_OK)
        reply_line(session, "TOUCHED");
    else
        reply_failure(session, result);
}
