/* Choosing tubes, and reserving, deleting, releasing, burying and touching jobs. */
#include "handlers.h"

_Static_assert((int)COMMAND_MAX_PAGE <= CLIENT_MAX_BATCH, "any count must be a batch");

/* The form of the reply to a reserve, kept in the session's cursor while it waits. */
enum form { FORM_ONE_JOB, FORM_BATCH, FORM_BATCH_AT_ONCE };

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
    uint32_t weight = (uint32_t)request_optional_number(request, 1);
    answer_watching(session, client_watch(engine_of(session), session->client, tube, weight));
}

void run_ignore(struct session *session, const struct request *request)
{
    struct text tube = request->arguments[0].text;
    answer_watching(session, client_ignore(engine_of(session), session->client, tube));
}

void run_reserve_mode(struct session *session, const struct request *request)
{
    static const char *const names[RESERVE_MODE_COUNT] = {
        [RESERVE_FIFO] = "fifo",
        [RESERVE_WEIGHTED] = "weighted",
        [RESERVE_WEIGHTED_FAIR] = "weighted-fair",
    };
    enum result result = RESULT_REFUSED;
    int mode = 0;

    while (mode < RESERVE_MODE_COUNT &&
           !text_equals(request->arguments[0].text, text_of(names[mode])))
        mode++;
    if (mode < RESERVE_MODE_COUNT)
        result = client_set_mode(engine_of(session), session->client, mode);
    if (result == RESULT_OK) {
        buffer_add_string(reply_buffer(session), "USING ");
        reply_line(session, names[mode]);
    } else {
        reply_failure(session, result);
    }
}

static void reply_reserved(struct session *session, struct job *job)
{
    if (job_is_kept(job))
        output_await_journal(session->output);
    reply_job(session, "RESERVED", job);
}

void work_answer_reserve(struct session *session, enum result result, struct job_batch batch)
{
    enum form form = session->cursor.id;
    bool is_empty_batch = (form != FORM_ONE_JOB && result == RESULT_TIMED_OUT) ||
                          (form == FORM_BATCH_AT_ONCE && result == RESULT_DEADLINE_SOON);

    session->phase = PHASE_LINE;
    if (result != RESULT_OK && !is_empty_batch) {
        reply_failure(session, result);
        return;
    }
    if (form != FORM_ONE_JOB)
        reply_number(session, "RESERVED_BATCH", batch.count);
    for (size_t i = 0; i < batch.count; i++)
        reply_reserved(session, batch.jobs[i]);
}

static void reserve(struct session *session, enum form form, nanos timeout, struct job_batch batch)
{
    session->phase = PHASE_RESERVING;
    session->cursor.id = form;
    enum result result = client_reserve(engine_of(session), session->client, timeout, &batch);
    if (result != RESULT_PENDING)
        work_answer_reserve(session, result, batch);
    else if (session->peer_hung_up)
        client_stop_waiting(engine_of(session), session->client);
}

void run_reserve(struct session *session, const struct request *request)
{
    nanos timeout = request->count > 0 ? request->arguments[0].number : NEVER;
    struct job *job;
    reserve(session, FORM_ONE_JOB, session->peer_hung_up ? 0 : timeout,
            (struct job_batch){&job, 1});
}

void run_reserve_batch(struct session *session, const struct request *request)
{
    struct job *jobs[COMMAND_MAX_PAGE];
    nanos timeout = request_optional_number(request, 1);

    reserve(session, timeout > 0 ? FORM_BATCH : FORM_BATCH_AT_ONCE,
            session->peer_hung_up ? 0 : timeout,
            (struct job_batch){jobs, reply_page_size(session, request->arguments[0].number)});
}

void run_reserve_job(struct session *session, const struct request *request)
{
    uint64_t id = request->arguments[0].number;
    struct job *job = NULL;

    enum result result = client_reserve_job(engine_of(session), session->client, id, &job);
    if (result == RESULT_OK)
        reply_reserved(session, job);
    else
        reply_failure(session, result);
}

void run_delete(struct session *session, const struct request *request)
{
    bool is_found =
        client_delete(engine_of(session), session->client, &request->arguments[0].number, 1);
    reply_to_change(session, is_found ? RESULT_OK : RESULT_NOT_FOUND, "DELETED");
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
    struct text words = request->tail;
    uint64_t ids[COMMAND_MAX_PAGE];
    size_t count = 0;

    while (words.length > 0 && take_id(&words, &ids[count]))
        count++;
    size_t deleted = client_delete(engine_of(session), session->client, ids, count);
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
    uint64_t id = request->arguments[0].number;
    enum result result = client_touch(engine_of(session), session->client, id);

    if (result != RESULT_OK) {
        reply_failure(session, result);
        return;
    }
    if (job_is_kept(engine_find_job(engine_of(session), id)))
        output_await_journal(session->output);
    reply_line(session, "TOUCHED");
}

void run_annotate_job(struct session *session, const struct request *request)
{
    enum result result = client_annotate(engine_of(session), session->client,
                                         request->arguments[0].number, request->body);
    reply_to_change(session, result, "ANNOTATED");
}
