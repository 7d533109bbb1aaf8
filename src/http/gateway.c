/* /api/command: one command of the protocol, run by a session like any other, and its reply. */
#include "call.h"
#include "routes.h"

#include <ctype.h>

enum { BYTES_PER_STEP = 16 * 1024 };

static const struct text line_end = TEXT("\r\n");

static struct session *session_of(const struct exchange *exchange)
{
    return &((struct call *)exchange->state)->session;
}

/* The body of a refused command is dropped, so that the session cannot take it for commands. */
static void take_body(struct exchange *exchange, struct text piece)
{
    if (session_wants_body(session_of(exchange)))
        call_feed(exchange->state, piece);
}

static bool is_waiting(struct exchange *exchange)
{
    struct session *session = session_of(exchange);

    if (session_is_slicing(session))
        return session_awaits_buffers(session);
    return !session_is_aborted(session) && call_awaits_reply(exchange->state);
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
        return HTTP_CONTENT_TOO_LARGE;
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
        call_feed(exchange->state, line_end);
    else if (session_is_slicing(session))
        call_feed(exchange->state, text_of(""));
    else if (session->output)
        pass_on(exchange, call_output(exchange->state));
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

/* What the session would not notice is wrong with the request, or NULL. */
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
    call_feed(exchange->state, (struct text){whole, line.length + line_end.length});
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
    static const struct source source = {produce, end_call, is_waiting, take_body};
    struct text line = exchange_parameter(exchange, "line");
    struct text tube = exchange_parameter(exchange, "tube");

    const char *fault = find_fault(exchange, line, tube);
    if (fault) {
        exchange_answer(exchange, MHD_HTTP_BAD_REQUEST, fault);
        return;
    }

    struct call *call = exchange_stream(exchange, &source, sizeof *call);
    exchange->content_type = "application/octet-stream";
    if (call && call_open(call, exchange))
        run(exchange, line, tube);
}
