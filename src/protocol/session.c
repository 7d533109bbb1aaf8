/* A session is a small state machine over its input. Each step takes one line, or a piece of a
 * body, or makes one slice of a long reply; `phase` says which comes next.
 *
 * Whatever is refused is still read to its end, so that the next bytes are a command again and no
 * body is ever run as one.
 *
 * Some clients send `use` or `watch` and the next command together, and one that fails must not be
 * followed by work in the wrong tube. If it is refused, the session ends. If it is malformed, the
 * session ends at a command that depends on the tube and came along with it. A peer that waits for
 * the BAD_FORMAT, as a person does, knows that nothing changed, and goes on. */
#include "body.h"
#include "events.h"
#include "handlers.h"
#include "trace.h"

static bool ensure_output(struct session *session)
{
    if (!session->output)
        session->output = output_new(engine_of(session));
    return session->output;
}

static void drop_output(struct session *session)
{
    struct service *service = session->service;

    if (!session->output)
        return;
    if (service->long_reply == session)
        service->long_reply = NULL;
    service->buffered -= session->output->counted;
    output_free(session->output);
    session->output = NULL;
}

static void drop_empty_output(struct session *session)
{
    if (output_length(session->output) == 0 && session->phase != PHASE_SLICING)
        drop_output(session);
}

static void count_output(struct session *session)
{
    struct service *service = session->service;
    size_t size = service->long_reply == session ? 0 : output_footprint(session->output);

    service->buffered += size - session->output->counted;
    session->output->counted = size;
}

/* Frees what the present phase holds. */
static void leave_phase(struct session *session, enum session_phase next)
{
    if (session->phase == PHASE_BODY)
        body_free(session);
    else if (session->phase == PHASE_SLICING && session->slicer->close)
        session->slicer->close(session);
    session->phase = next;
}

/* Follows everything that may have written a reply. One with a piece missing cannot be sent, nor
 * any after it; the engine may be in the middle of something, so closing is left to the host. */
static void finish_step(struct session *session)
{
    if (!session->output || session->output->text.failed)
        leave_phase(session, PHASE_ABORTED);
    else if (trace_wants_reply(session))
        trace_reply(session);
}

static void finish_event(struct session *session)
{
    session->last_active = service_uptime(session->service);
    finish_step(session);
    if (session->output)
        count_output(session);
    session->host->wake(session);
}

static void on_reserve_ended(void *owner, enum result result, struct job_batch batch)
{
    struct session *session = owner;
    if (session->phase == PHASE_RESERVING && ensure_output(session))
        work_answer_reserve(session, result, batch);
    finish_event(session);
}

static void on_task_ended(void *owner, enum result result, uint64_t count)
{
    struct session *session = owner;
    if (session->phase == PHASE_IN_TASK && ensure_output(session))
        operate_answer_task(session, result, count);
    finish_event(session);
}

static void on_policy_ended(void *owner, enum result result, const struct policy_change *change)
{
    struct session *session = owner;
    if (session->phase == PHASE_IN_TASK && ensure_output(session))
        policies_answer(session, result, change);
    finish_event(session);
}

static void describe(void *owner, char address[JOB_MAX_ADDRESS + 1])
{
    _Static_assert(JOB_MAX_ADDRESS + 1 == SESSION_ADDRESS_SIZE, "an address must fit");
    const struct session *session = owner;
    session->host->describe(session, address);
}

const struct engine_events session_events = {on_reserve_ended, on_task_ended, on_policy_ended,
                                             describe};

static void answer_refused(struct session *session)
{
    if (session->outcome == OUTCOME_UNAUTHORIZED && session->is_in_standard_command)
        buffer_add_string(reply_buffer(session), "INTERNAL_ERROR "); /* or clients see a success */
    reply_refusal(session, session->outcome);
}

void session_refuse_body(struct session *session, enum outcome outcome)
{
    leave_phase(session, PHASE_REFUSED_BODY);
    session->remaining += 2;
    session->outcome = outcome;
    /* Over HTTP the body may be shorter than was announced, so the reply cannot wait for it. */
    if (!session->host->is_http)
        return;
    if (ensure_output(session))
        answer_refused(session);
    finish_step(session);
}

bool session_open(struct session *session, struct service *service, const struct session_host *host,
                  enum role role)
{
    struct engine *engine = service->engine;

    *session = (struct session){.service = service, .host = host, .role = role};
    session->opened = session->last_active = service_uptime(service);
    session->client = client_open(engine, session);
    if (!session->client || host->is_http)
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

static void close_client(struct session *session)
{
    struct engine *engine = engine_of(session);

    if (!session->client)
        return;
    client_close(engine, session->client);
    session->client = NULL;
    if (session->id > 0) {
        radix_remove(&session->service->connections, engine->memory, session->id);
        session->service->connection_count--;
    }
}

void session_end(struct session *session)
{
    /* Half a reply is no use. */
    bool aborts = session->phase == PHASE_SLICING || session->phase == PHASE_ABORTED;
    leave_phase(session, aborts ? PHASE_ABORTED : PHASE_ENDED);
    close_client(session);
}

void session_abort(struct session *session)
{
    leave_phase(session, PHASE_ABORTED);
    close_client(session);
}

void session_close(struct session *session)
{
    session_abort(session);
    trace_close(session);
    drop_output(session);
}

void session_pause(struct session *session)
{
    leave_phase(session, PHASE_PAUSED);
}

void session_answer_auth(struct session *session, enum role role)
{
    if (session->phase != PHASE_PAUSED)
        return;
    session->phase = PHASE_LINE;
    if (ensure_output(session))
        connections_answer_auth(session, role);
    finish_event(session);
}

void session_add_output(struct session *session, struct text replies)
{
    if (ensure_output(session))
        buffer_add_text(reply_buffer(session), replies);
    if (!session->output || session->output->text.failed)
        session_abort(session);
    else
        count_output(session);
}

void session_leave_jobs(struct session *session)
{
    if (session->client)
        client_leave_jobs(engine_of(session), session->client);
}

void session_set_role(struct session *session, enum role role)
{
    session->role = role;
    if (session->phase == PHASE_RESERVING && role < commands[COMMAND_RESERVE].role)
        client_stop_waiting(engine_of(session), session->client);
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
    drop_empty_output(session);
}

static void refuse_role(struct session *session, const struct request *request)
{
    session->outcome = OUTCOME_UNAUTHORIZED;
    session->is_in_standard_command = command_is_standard(request->command);
    if (command_has_body(request->command)) {
        session->remaining = request->body.length;
        session_refuse_body(session, OUTCOME_UNAUTHORIZED);
    } else {
        answer_refused(session);
    }
}

/* `rest` is the input after the line. Returns how much of that it took. */
static size_t run(struct session *session, struct request *request, struct text rest)
{
    const struct command *command = request->command;

    session->outcome = OUTCOME_OK;
    if (trace_wants_request(session, command))
        trace_request(session, request);

    if (session->role < command->role) {
        refuse_role(session, request);
    } else if (session->tubes_in_doubt & command->flags) {
        reply_refusal(session, OUTCOME_BAD_FORMAT);
        session_end(session);
    } else {
        session->service->command_counts[command - commands]++;
        if (command_has_body(command))
            return body_begin(session, request, rest);
        command->run(session, request);
    }
    if (command->flags & COMMAND_CHOOSES_TUBES && session->outcome != OUTCOME_OK &&
        session->outcome != OUTCOME_NOT_IGNORED)
        session_end(session);
    return 0;
}

static void refuse_malformed(struct session *session, const struct command *command,
                             struct text input)
{
    trace_bad_line(session, command);
    reply_refusal(session, OUTCOME_BAD_FORMAT);
    if (command == &commands[COMMAND_USE])
        session->tubes_in_doubt |= COMMAND_ON_USED_TUBE;
    else if (command == &commands[COMMAND_WATCH])
        session->tubes_in_doubt |= COMMAND_ON_WATCHED_TUBES;
    session->phase = request_announces_body(command, input, &session->remaining)
                         ? PHASE_BAD_LINE_BEFORE_BODY
                         : PHASE_BAD_LINE;
}

static size_t take_line(struct session *session, struct text input)
{
    struct request request;

    switch (request_parse(input, &request)) {
    case LINE_REQUEST:
        return request.line.length + run(session, &request, text_after(input, request.line.length));
    case LINE_BLANK:
        return 1;
    case LINE_UNKNOWN:
        trace_bad_line(session, NULL);
        reply_refusal(session, OUTCOME_UNKNOWN_COMMAND);
        return request.line.length;
    case LINE_MALFORMED:
        refuse_malformed(session, request.command, input);
        return 0;
    case LINE_HTTP:
        trace_notice(session, "closed: it sent an HTTP request, as a web page might");
        session->outcome = OUTCOME_BAD_FORMAT;
        session_end(session);
        return 0;
    default:
        return 0;
    }
}

/* A program sends a body without waiting, and that must not be run as commands. Someone who is
 * typing has sent nothing more yet, and just tries again. */
static size_t drop_line(struct session *session, struct text input, bool more_is_coming)
{
    const char *newline = memchr(input.data, '\n', input.length);
    if (!newline)
        return input.length;

    size_t length = (size_t)(newline - input.data) + 1;
    bool body_follows =
        session->phase == PHASE_BAD_LINE_BEFORE_BODY && (length < input.length || more_is_coming);
    session->phase = body_follows ? PHASE_BAD_BODY : PHASE_LINE;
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

static size_t drop_refused_body(struct session *session, struct text input)
{
    size_t length = drop_body(session, input, PHASE_LINE);
    if (session->phase == PHASE_LINE && !session->host->is_http)
        answer_refused(session);
    return length;
}

/* While buffers are short, a reply that has become long goes on only as the service's one long
 * reply. Even that must leave the process within bounds. */
static bool claim_room_for_slice(struct session *session)
{
    struct service *service = session->service;
    const struct memory *memory = service->engine->memory;
    size_t length = session->output->unfinished;

    if (length > SESSION_LONG_REPLY && service_is_short_of_buffers(service)) {
        if (service->long_reply && service->long_reply != session)
            return false;
        service->long_reply = session;
    }
    return service->long_reply != session ||
           saturating_sub(memory_stored(memory) + length, memory->limit) <=
               service_buffer_budget(service);
}

/* A reply's length comes before its data, so none of it can be sent until all of it is made. */
static void run_slice(struct session *session)
{
    struct output *output = session->output;
    size_t start = buffer_length(&output->text) - output->unfinished;
    bool has_more = false;

    if (!claim_room_for_slice(session)) {
        output->text.end -= output->unfinished;
        reply_refusal(session, OUTCOME_NO_ROOM);
    } else {
        has_more = session->slicer->step(session, start);
    }
    output->unfinished = has_more ? buffer_length(&output->text) - start : 0;
    count_output(session);
    if (!has_more)
        leave_phase(session, PHASE_LINE);
}

static size_t step(struct session *session, struct text input, bool more_is_coming)
{
    switch (session->phase) {
    case PHASE_LINE:
        return input.length > 0 ? take_line(session, input) : 0;
    case PHASE_BODY:
        return body_take(session, input);
    case PHASE_REFUSED_BODY:
        return drop_refused_body(session, input);
    case PHASE_BAD_BODY:
        return drop_body(session, input, PHASE_BAD_LINE); /* its ending may be a bare LF too */
    case PHASE_SLICING:
        run_slice(session);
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
    if (!ensure_output(session))
        leave_phase(session, PHASE_ABORTED);

    while (session_can_run(session)) {
        if (engine->work++ - start >= session->service->work_per_feed) {
            *has_more_to_do = true;
            break;
        }
        uint8_t phase = session->phase;
        size_t length = step(session, text_after(input, taken), more_is_coming);
        taken += length;
        finish_step(session);
        engine_dispatch(engine);
        if (phase != PHASE_SLICING && session->phase == phase && length == 0)
            break;
        if (taken == input.length && session->phase == PHASE_LINE)
            break;
    }

    if (taken == input.length && !more_is_coming && session->phase == PHASE_LINE)
        session->tubes_in_doubt = 0;
    if (taken > 0)
        session->last_active = service_uptime(session->service);
    if (session->phase == PHASE_ABORTED) {
        session_close(session);
    } else {
        count_output(session);
        drop_empty_output(session);
    }
    return taken;
}
