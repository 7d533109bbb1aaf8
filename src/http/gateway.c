/* /api/command: one command of the protocol, run by a session like any other, and its reply. */
#include "protocol/session.h"
#include "routes.h"

#include <ctype.h>

enum { BYTES_PER_STEP = 16 * 1024 };

static const struct text line_end = TEXT("\r\n");

struct call {
    struct session session;
    bool has_replied;
};

/* A parked exchange is looked at in every turn anyway. */
static void ignore_wake(struct session *session)
{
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

/* The body of a put that was refused is dropped here, where it cannot pass for commands. */
static void take_body(struct exchange *exchange, struct text piece)
{
    if (session_of(exchange)->phase == PHASE_BODY)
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

    if (session->phase == PHASE_LISTING || session->phase == PHASE_ABORTED)
        return false;
    return session->output ? next_output(session).length == 0 : session->phase == PHASE_IN_TASK;
}

static unsigned status_of(struct text reply)
{
    static const struct {
        const char *word;
        unsigned status;
    } failures[] = {
        {"BAD_FORMAT", MHD_HTTP_BAD_REQUEST},
        {"UNKNOWN_COMMAND", MHD_HTTP_BAD_REQUEST},
        {"UNAUTHORIZED", MHD_HTTP_FORBIDDEN},
        {"NOT_FOUND", MHD_HTTP_NOT_FOUND},
        {"JOB_TOO_BIG", MHD_HTTP_CONTENT_TOO_LARGE},
        {"OUT_OF_MEMORY", MHD_HTTP_SERVICE_UNAVAILABLE},
    };
    for (size_t i = 0; i < sizeof failures / sizeof *failures; i++) {
        if (text_starts_with(reply, text_of(failures[i].word)))
            return failures[i].status;
    }
    return MHD_HTTP_OK;
}

static void pass_on(struct exchange *exchange, struct text output)
{
    struct call *call = exchange->state;

    /* DRAINING is a failure only where it refuses a put. */
    if (!call->has_replied && call->session.phase == PHASE_REFUSED_BODY &&
        text_starts_with(output, text_of("DRAINING")))
        exchange->status = MHD_HTTP_SERVICE_UNAVAILABLE;
    else if (!call->has_replied)
        exchange->status = status_of(output);
    call->has_replied = true;

    if (output.length > BYTES_PER_STEP)
        output.length = BYTES_PER_STEP;
    buffer_add_text(&exchange->text, output);
    session_sent(&call->session, output.length);
}

static void produce(struct exchange *exchange)
{
    struct session *session = session_of(exchange);

    if (session->phase == PHASE_ABORTED)
        exchange->text.failed = true;
    else if (session->phase == PHASE_BODY)
        feed(session, line_end);
    else if (session->phase == PHASE_LISTING)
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

static bool is_one_line(struct text line)
{
    for (size_t i = 0; i < line.length; i++) {
        if (iscntrl((unsigned char)line.data[i]))
            return false;
    }
    return line.length > 0 && line.length + line_end.length <= COMMAND_MAX_LINE;
}

/* NULL if there is none of that name. */
static const struct command *command_of(struct text line)
{
    return command_find(text_take_until(&line, ' '));
}

/* NULL if there is nothing wrong with the request that the session would not find. */
static const char *find_fault(const struct exchange *exchange, struct text line, struct text tube)
{
    if (!is_one_line(line))
        return "The parameter 'line' must be one command, of at most 1022 bytes.";
    if (tube.data && !name_is_valid(tube))
        return "A tube's name is " NAME_RULE ".";

    const struct command *command = command_of(line);
    if (command == &commands[COMMAND_RESERVE] || command == &commands[COMMAND_RESERVE_JOB] ||
        command == &commands[COMMAND_RESERVE_WITH_TIMEOUT])
        return "A request cannot hold a job: reserve over a connection.";
    if (exchange->body_size > 0 && command != &commands[COMMAND_PUT])
        return "Only put takes a body.";
    return NULL;
}

/* A GET is left out of the counts of commands, which an open page would otherwise drive up. */
static void feed_line(struct exchange *exchange, struct text line)
{
    const struct command *command = command_of(line);
    uint64_t *counts = exchange->http->service->command_counts;
    uint64_t count = command ? counts[command - commands] : 0;
    char whole[COMMAND_MAX_LINE];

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
    if (session->phase == PHASE_BODY && session->remaining != exchange->body_size)
        exchange_answer(exchange, MHD_HTTP_BAD_REQUEST, "The body is not the size that put gives.");
}

void serve_command(struct exchange *exchange)
{
    static const struct session_host host = {.wake = ignore_wake};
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
    if (call && session_open(&call->session, exchange->http->service, &host, role))
        run(exchange, line, tube);
    else
        exchange->text.failed = true;
}
