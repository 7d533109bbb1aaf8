/* /api/batch: one command for each job id in the request's body. A session runs them, so roles, the
 * log and the wait for the disk are as on a connection. The reply is `DONE <count> <refused>`.
 * Jobs that had gone or changed state are in neither number. */
#include "call.h"
#include "json_api.h"
#include "routes.h"

#include <stdio.h>

static const struct verb {
    enum command_id command;
    struct text success;
} verbs[] = {
    {COMMAND_DELETE, TEXT("DELETED")},
    {COMMAND_KICK_JOB, TEXT("KICKED")},
    {COMMAND_MOVE_JOB, TEXT("MOVED")},
    {COMMAND_RETRY_JOB, TEXT("RETRIED")},
};

struct batch {
    struct call call;
    const struct verb *verb;
    struct text to;    /* the tube of a move */
    struct buffer ids; /* those still to be run */
    struct buffer replies;
    bool is_checked;
};

static void take_ids(struct exchange *exchange, struct text piece)
{
    buffer_add_text(&((struct batch *)exchange->state)->ids, piece);
}

static struct text take_word(struct text *text, char end)
{
    struct text word = text_take_until(text, end);
    *text = text_after(*text, text->length > 0);
    return word;
}

static bool are_ids(struct text text)
{
    uint64_t id;
    for (int count = 0; text.length > 0; count++) {
        struct text word = take_word(&text, ' ');
        if (count == BATCH_MAX_IDS || word.length > NUMBER_MAX_LENGTH ||
            !number_parse(word, UINT64_MAX, &id))
            return false;
    }
    return true;
}

static void run_next(struct batch *batch)
{
    struct text ids = buffer_text(&batch->ids);
    struct text id = take_word(&ids, ' ');
    char line[COMMAND_MAX_LINE];

    snprintf(line, sizeof line, "%s %.*s%s%.*s\r\n", commands[batch->verb->command].name.data,
             (int)id.length, id.data, batch->to.length > 0 ? " " : "", (int)batch->to.length,
             batch->to.data);
    buffer_consume(&batch->ids, buffer_length(&batch->ids) - ids.length);
    call_feed(&batch->call, text_of(line));
}

static bool can_run_next(const struct batch *batch)
{
    return buffer_length(&batch->ids) > 0 && session_can_run(&batch->call.session);
}

/* Commands run ahead of their replies, so that they share the waits for the disk. */
static bool is_waiting(struct exchange *exchange)
{
    struct batch *batch = exchange->state;
    return !session_is_over(&batch->call.session) && !can_run_next(batch) &&
           call_awaits_reply(&batch->call);
}

static void answer(struct exchange *exchange, const struct batch *batch)
{
    unsigned done = 0, refused = 0;

    for (struct text replies = buffer_text(&batch->replies); replies.length > 0;) {
        struct text reply = take_word(&replies, '\n');
        if (text_starts_with(reply, batch->verb->success))
            done++;
        else if (!text_starts_with(reply, text_of("NOT_FOUND")))
            refused++;
    }
    buffer_printf(&exchange->text, "DONE %u %u\n", done, refused);
    exchange->is_complete = true;
}

static void produce(struct exchange *exchange)
{
    struct batch *batch = exchange->state;

    if (batch->ids.failed || batch->replies.failed || session_is_over(&batch->call.session)) {
        exchange->text.failed = true;
    } else if (!batch->is_checked) {
        batch->is_checked = true;
        if (!are_ids(buffer_text(&batch->ids)))
            exchange_answer(exchange, MHD_HTTP_BAD_REQUEST,
                            "The body must be up to 1000 ids, with a space between them.");
    } else if (can_run_next(batch)) {
        run_next(batch);
    } else if (batch->call.session.output) {
        struct text output = call_output(&batch->call);
        buffer_add_text(&batch->replies, output);
        session_sent(&batch->call.session, output.length);
    } else {
        answer(exchange, batch);
    }
}

static void end_batch(struct exchange *exchange)
{
    struct batch *batch = exchange->state;

    session_close(&batch->call.session);
    buffer_free(&batch->ids);
    buffer_free(&batch->replies);
}

static const struct verb *find_verb(struct text name)
{
    for (size_t i = 0; i < sizeof verbs / sizeof *verbs; i++) {
        if (text_equals(name, commands[verbs[i].command].name))
            return &verbs[i];
    }
    return NULL;
}

void serve_batch(struct exchange *exchange)
{
    static const struct source source = {produce, end_batch, is_waiting, take_ids};
    const struct verb *verb = find_verb(exchange_parameter(exchange, "command"));
    struct text to = TEXT("");

    if (!api_read_name(exchange, "to", &to))
        return;
    if (!verb || (verb->command == COMMAND_MOVE_JOB) != (to.length > 0)) {
        exchange_answer(exchange, MHD_HTTP_BAD_REQUEST, "That is no command for a batch.");
        return;
    }
    if (!exchange->is_post || exchange->role < commands[verb->command].role) {
        exchange_answer(exchange, MHD_HTTP_FORBIDDEN, "UNAUTHORIZED");
        return;
    }

    struct batch *batch = exchange_stream(exchange, &source, sizeof *batch);
    if (!batch)
        return;
    batch->verb = verb;
    batch->to = to;
    batch->ids = batch->replies = buffer_new(exchange_engine(exchange)->memory);
    call_open(&batch->call, exchange);
}
