/* /api/command: one command of the protocol, run by a session like any other, and its reply. */
#include "net/address.h"
#include "protocol/session.h"
#include "routes.h"

#include <ctype.h>

enum { BYTES_PER_STEP = 16 * 1024 };

static const struct text line_end = TEXT("\r\n");

struct call {
    struct session session;
    char address[SESSION_ADDRESS_SIZE];
};

/* A parked exchange is looked at in every turn anyway. */
static void ignore_wake(struct session *session)
{
}

static void describe(const struct session *session, char address[SESSION_ADDRESS_SIZE])
{
    memcpy(address, container_of(session, struct call, session)->address, SESSION_ADDRESS_SIZE);
}

static struct session *session_of(const struct exchange *exchange)
{
    return &((struct call *)exchange->state)->session;
}

static void feed(struct session *session, struct text input)
{
    bool has_more_to_do;
    session_feed(session, input, false, &has_more_to_do);
}

/* The body of a command that was refused is dropped here, where it cannot pass for commands. */
static void take_body(struct exchange *exchange, struct text piece)
{
    if (session_wants_body(session_of(exchange)))
        feed(session_of(exchange), piece);
}

/* Empty if none may be sent yet. */
static struct text next_output(struct session *session)
{
    struct iovec vector = {0};
    if (session->output)
        output_peek(session->output, &vector, 1);
    return (struct text){vector.iov_base, vector.iov_len};
}

static bool is_waiting(struct exchange *exchange)
{
    struct session *session = session_of(exchange);

    if (session_is_slicing(session))
        return session_awaits_buffers(session);
    if (session_is_aborted(session))
        return false;
    return session->output ? next_output(session).length == 0 : session_awaits_engine(session);
}

static unsigned status_of(enum outcome outcome)
{
    switch (outcome) {
    case OUTCOME_UNKNOWN_COMMAND:
    case OUTCOME_BAD_FORMAT:
    case OUTCOME_EXPECTED_CRLF:
        return MHD_HTTP_BAD_REQUEST;
    case OUTCOME_UNAUTHORIZED:
        return MHD_HTTP_FORBIDDEN;
    case OUTCOME_NOT_FOUND:
        return MHD_HTTP_NOT_FOUND;
    case OUTCOME_NOT_IGNORED:
        return MHD_HTTP_CONFLICT;
    case OUTCOME_TOO_BIG:
        return MHD_HTTP_CONTENT_TOO_LARGE;
    case OUTCOME_DRAINING:
    case OUTCOME_NO_ROOM:
    case OUTCOME_TIMED_OUT:
    case OUTCOME_DEADLINE_SOON:
        return MHD_HTTP_SERVICE_UNAVAILABLE;
    case OUTCOME_OK:
    case OUTCOME_SAME_KEY:
    case OUTCOME_SAME_BODY:
        break;
    }
    return MHD_HTTP_OK;
}

static void pass_on(struct exchange *exchange, struct text output)
{
    struct session *session = session_of(exchange);
    enum outcome outcome = session_outcome(session);

    exchange->status = status_of(outcome);
    if (outcome == OUTCOME_SAME_KEY || outcome == OUTCOME_SAME_BODY)
        exchange->duplicate = outcome == OUTCOME_SAME_KEY ? "key" : "unique";
    output.length = min(output.length, BYTES_PER_STEP);
    buffer_add_text(&exchange->text, output);
    session_sent(session, output.length);
}

static void produce(struct exchange *exchange)
{
    struct session *session = session_of(exchange);

    if (session_is_aborted(session))
        exchange->text.failed = true;
    else if (session_wants_body(session))
        feed(session, line_end);
    else if (session_is_slicing(session))
        feed(session, text_of(""));
    else if (session->output)
        pass_on(exchange, next_output(session));
    else
        exchange->is_complete = true;
}

static void end_call(struct exchange *exchange)
{
    session_close(session_of(exchange));
}

/* NULL if there is none of that name. */
static const struct command *command_of(struct text line)
{
    return command_find(text_take_until(&line, ' '));
}

static bool is_one_line(struct text line)
{
    for (size_t i = 0; i < line.length; i++) {
        if (iscntrl((unsigned char)line.data[i]))
            return false;
    }
    return line.length > 0 && line.length + line_end.length <=
                                  max(command_max_line(command_of(line)), COMMAND_MAX_LINE);
}

/* NULL if there is nothing wrong with the request that the session would not find. */
static const char *find_fault(const struct exchange *exchange, struct text line, struct text tube)
{
    if (!is_one_line(line))
        return "The parameter 'line' must be one command, of at most 1022 bytes.";
    if (tube.data && !name_is_valid(tube))
        return "A tube's name is " NAME_RULE ".";

    const struct command *command = command_of(line);
    if (command && command->flags & COMMAND_HOLDS_JOBS)
        return "A request cannot hold a job: reserve over a connection.";
    if (exchange->body_size > 0 && !(command && command_has_body(command)))
        return "This command takes no body.";
    return NULL;
}

/* A GET is left out of the counts of commands, which an open page would otherwise drive up. */
static void feed_line(struct exchange *exchange, struct text line)
{
    const struct command *command = command_of(line);
    uint64_t *counts = exchange->http->service->command_counts;
    uint64_t count = command ? counts[command - commands] : 0;
    char whole[COMMAND_MAX_LONG_LINE];

    memcpy(mempcpy(whole, line.data, line.length), line_end.data, line_end.length);
    feed(session_of(exchange), (struct text){whole, line.length + line_end.length});
    if (command && !exchange->is_post)
        counts[command - commands] = count;
}

static void run(struct exchange *exchange, struct text line, struct text tube)
{
    struct session *session = session_of(exchange);

    if (tube.data && client_use(exchange_engine(exchange), session->client, tube) != RESULT_OK) {
        exchange_answer(exchange, MHD_HTTP_SERVICE_UNAVAILABLE, "There is no room for the tube.");
        return;
    }
    feed_line(exchange, line);
    if (session_wants_body(session) && session_body_left(session) != exchange->body_size)
        exchange_answer(exchange, MHD_HTTP_BAD_REQUEST,
                        "The body is not the size that <bytes> gives.");
}

void serve_command(struct exchange *exchange)
{
    static const struct session_host host = {
        .wake = ignore_wake, .describe = describe, .is_http = true};
    static const struct source source = {produce, end_call, is_waiting, take_body};
    struct text line = exchange_parameter(exchange, "line");
    struct text tube = exchange_parameter(exchange, "tube");

    const char *fault = find_fault(exchange, line, tube);
    if (fault) {
        exchange_answer(exchange, MHD_HTTP_BAD_REQUEST, fault);
        return;
    }

    /* So the command table itself sees to it that no GET changes anything. */
    enum role role = exchange->is_post ? exchange->role : ROLE_OBSERVER;
    struct call *call = exchange_stream(exchange, &source, sizeof *call);
    exchange->content_type = "application/octet-stream";
    if (!call || !session_open(&call->session, exchange->http->service, &host, role)) {
        exchange->text.failed = true;
        return;
    }
    address_of_peer(MHD_get_connection_info(exchange->connection, MHD_CONNECTION_INFO_CONNECTION_FD)
                        ->connect_fd,
                    call->address);
    run(exchange, line, tube);
}
