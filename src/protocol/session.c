#include "handlers.h"

#include <assert.h>

static bool ensure_output(struct session *session)
{
    if (!session->output)
        session->output = output_new(engine_of(session));
    return session->output;
}

static void drop_output(struct session *session)
{
    if (session->output)
        output_free(session->output);
    session->output = NULL;
}

/* Gives up what the present phase holds. */
static void let_go(struct session *session)
{
    if (session->phase == PHASE_BODY)
        job_free(engine_of(session), session->job);
    else if (session->phase == PHASE_LISTING && session->next_tube)
        tube_release(engine_of(session), session->next_tube);
}

/* A reply with a piece missing cannot be sent, nor any after it. The engine may be in the middle of
 * something, so the rest is left to session_close. */
static void check_output(struct session *session)
{
    if (!session->output || session->output->text.failed) {
        let_go(session);
        session->phase = PHASE_ABORTED;
    }
}

static void on_reserve_ended(void *owner, enum result result, struct job *job)
{
    struct session *session = owner;
    if (session->phase == PHASE_RESERVING && ensure_output(session))
        work_answer_reserve(session, result, job);
    check_output(session);
    session->host->wake(session);
}

static void on_task_ended(void *owner, enum result result, uint64_t count)
{
    struct session *session = owner;
    if (session->phase == PHASE_IN_TASK && ensure_output(session))
        operate_answer_task(session, result, count);
    check_output(session);
    session->host->wake(session);
}

void service_init(struct service *service, struct engine *engine)
{
    static const struct engine_events events = {on_reserve_ended, on_task_ended};

    engine->events = &events;
    *service = (struct service){
        .engine = engine,
        .max_job_size = SERVICE_DEFAULT_MAX_JOB_SIZE,
        .work_per_feed = 2 * ENGINE_SLICE,
        .facts = {.id = "", .build_version = "", .hostname = "", .os = "", .platform = ""},
        .started = engine->now,
    };
}

bool session_open(struct session *session, struct service *service, const struct session_host *host,
                  enum role role)
{
    struct engine *engine = service->engine;

    *session = (struct session){.service = service, .host = host, .role = role};
    session->opened = session->last_active = service_uptime(service);
    session->client = client_open(engine, session);
    if (!session->client || !host->describe)
        return session->client;

    session->id = service->total_connections + 1;
    if (!radix_insert(&service->connections, engine->memory, session->id, session)) {
        client_close(engine, session->client);
        return false;
    }
    service->total_connections++;
    service->connection_count++;
    return true;
}

void session_end(struct session *session, enum session_phase phase)
{
    struct engine *engine = engine_of(session);

    assert(phase >= PHASE_ENDED);
    let_go(session);
    if (session->phase == PHASE_LISTING)
        phase = PHASE_ABORTED; /* half a reply is no use */
    if (phase > session->phase)
        session->phase = phase;
    if (!session->client)
        return;

    client_close(engine, session->client);
    session->client = NULL;
    if (session->id > 0) {
        radix_remove(&session->service->connections, engine->memory, session->id);
        session->service->connection_count--;
    }
}

void session_close(struct session *session)
{
    session_end(session, PHASE_ABORTED);
    drop_output(session);
}

void session_hang_up(struct session *session)
{
    session->peer_hung_up = true;
    if (session->phase == PHASE_RESERVING)
        client_stop_waiting(engine_of(session), session->client);
}

void session_sent(struct session *session, size_t count)
{
    output_consume(session->output, count);
    if (output_length(session->output) == 0)
        drop_output(session);
}

static void run(struct session *session, const struct request *request)
{
    const struct command *command = request->command;

    if (session->role >= command->role) {
        session->service->command_counts[command - commands]++;
        command->run(session, request);
    } else if (command == &commands[COMMAND_PUT]) {
        put_refuse(session, request, "UNAUTHORIZED");
    } else {
        reply_line(session, "UNAUTHORIZED");
    }
}

static size_t take_line(struct session *session, struct text input)
{
    struct request request;
    size_t length = 0;

    switch (request_parse(input, &request, &length)) {
    case LINE_REQUEST:
        run(session, &request);
        return length;
    case LINE_UNKNOWN:
        reply_line(session, "UNKNOWN_COMMAND");
        return length;
    case LINE_MALFORMED:
        reply_line(session, "BAD_FORMAT");
        session->phase = request_announces_body(input, &session->remaining) ? PHASE_BAD_PUT_LINE
                                                                            : PHASE_BAD_LINE;
        return 0;
    case LINE_HTTP:
        session_end(session, PHASE_ENDED_BY_HTTP);
        return 0;
    default:
        return 0;
    }
}

/* A program sends a put's body without waiting, and that must not be run as commands. Someone who
 * is typing has sent nothing more yet, and just tries again. */
static size_t drop_line(struct session *session, struct text input, bool more_is_coming)
{
    const char *newline = memchr(input.data, '\n', input.length);
    if (!newline)
        return input.length;

    size_t length = (size_t)(newline - input.data) + 1;
    bool body_follows =
        session->phase == PHASE_BAD_PUT_LINE && (length < input.length || more_is_coming);
    session->phase = body_follows ? PHASE_BAD_PUT_BODY : PHASE_LINE;
    return length;
}

static size_t drop_body(struct session *session, struct text input, enum session_phase next)
{
    size_t length = min(input.length, session->remaining);
    session->remaining -= length;
    if (session->remaining == 0)
        session->phase = next;
    return length;
}

static size_t step(struct session *session, struct text input, bool more_is_coming)
{
    switch (session->phase) {
    case PHASE_LINE:
        return input.length > 0 ? take_line(session, input) : 0;
    case PHASE_BODY:
        return put_take_body(session, input);
    case PHASE_REFUSED_BODY:
        return drop_body(session, input, PHASE_LINE);
    case PHASE_BAD_PUT_BODY:
        return drop_body(session, input, PHASE_BAD_LINE); /* its ending may be a bare LF too */
    case PHASE_LISTING:
        (session->next_tube ? inspect_go_on_listing : connections_go_on_listing)(session);
        return 0;
    default:
        return drop_line(session, input, more_is_coming);
    }
}

size_t session_feed(struct session *session, struct text input, bool more_is_coming,
                    bool *has_more_to_do)
{
    struct engine *engine = engine_of(session);
    uint64_t start = engine->work;
    size_t taken = 0;

    *has_more_to_do = false;
    if (!session_can_run(session))
        return 0;
    ensure_output(session);
    check_output(session);

    while (session_can_run(session)) {
        if (engine->work++ - start >= session->service->work_per_feed) {
            *has_more_to_do = true;
            break;
        }
        uint8_t phase = session->phase;
        size_t length = step(session, text_after(input, taken), more_is_coming);
        taken += length;
        check_output(session);
        if (length == 0 && session->phase == phase && phase != PHASE_LISTING)
            break;
    }

    if (taken > 0)
        session->last_active = service_uptime(session->service);
    if (session->phase == PHASE_ABORTED)
        session_close(session);
    else if (output_length(session->output) == 0)
        drop_output(session);
    return taken;
}
