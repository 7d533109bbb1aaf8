#include "trace.h"

#include <stdarg.h>
#include <stdio.h>

enum { MAX_MESSAGE = COMMAND_MAX_LINE + 256 };

__attribute__((format(printf, 3, 4))) static void
write_log(const struct session *session, enum log_kind kind, const char *format, ...)
{
    struct service_log *log = session->service->log;
    char message[MAX_MESSAGE];
    va_list arguments;

    if (!log)
        return;
    va_start(arguments, format);
    vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    for (char *c = message; *c; c++) {
        if (*c < ' ' || *c > '~')
            *c = '?';
    }
    log->write(log, session, kind, message);
}

void trace_notice(const struct session *session, const char *message)
{
    write_log(session, LOG_NOTICE, "%s", message);
}

static void skip_earlier_replies(struct output *output)
{
    output->traced = output->text_sent + buffer_length(&output->text);
}

/* The outcome may come many turns later, when the input is gone. */
static void begin_audit(struct session *session, struct text line)
{
    session->audited_line = memory_alloc(session->service->engine->memory, line.length + 1);
    if (session->audited_line)
        *(char *)mempcpy(session->audited_line, line.data, line.length) = '\0';
    else
        write_log(session, LOG_NOTICE, "sent '%.*s'", (int)line.length, line.data);
}

static void end_audit(struct session *session, struct text outcome)
{
    char *line = session->audited_line;

    if (!line)
        return;
    write_log(session, LOG_NOTICE, "sent '%s': %.*s", line, (int)outcome.length, outcome.data);
    memory_free(session->service->engine->memory, line, strlen(line) + 1);
    session->audited_line = NULL;
}

void trace_request(struct session *session, const struct request *request)
{
    const struct command *command = request->command;
    struct text line = {request->line.data, min(request->line.length - 2, COMMAND_MAX_LINE)};

    if (command->flags & COMMAND_SECRET)
        line = command->name;
    skip_earlier_replies(session->output);
    if (session->service->traces)
        write_log(session, LOG_TRACE, "> %.*s", (int)line.length, line.data);
    if (command->flags & COMMAND_AUDITED && session->service->log)
        begin_audit(session, line);
}

/* Such a line may be a stray piece of a body, or a token after a mistyped verb. */
void trace_bad_line(struct session *session, const struct command *command)
{
    if (session->service->traces)
        write_log(session, LOG_TRACE, "> (a bad %s)", command ? command->name.data : "line");
}

void trace_reply(struct session *session)
{
    struct output *output = session->output;
    struct text added = text_after(buffer_text(&output->text), output->traced - output->text_sent);

    if (added.length == 0 || session_is_slicing(session))
        return;
    struct text line = text_take_until(&added, '\r');
    skip_earlier_replies(output);
    if (session->service->traces)
        write_log(session, LOG_TRACE, "< %.*s", (int)line.length, line.data);
    end_audit(session, line);
}

void trace_close(struct session *session)
{
    end_audit(session, text_of("it left before the reply; work that had begun goes on"));
}
