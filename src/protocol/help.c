/* The `help` command, which is made from the command table. */
#include "handlers.h"
#include "protocol/policy_text.h"

enum { SUMMARY_COLUMN = 40 };

static void add_help(struct buffer *buffer, const struct command *command)
{
    size_t start = buffer_length(buffer);

    buffer_add_text(buffer, command->name);
    for (int i = 0; i < COMMAND_MAX_ARGUMENTS && command->parameters[i].label; i++) {
        const struct parameter *parameter = &command->parameters[i];
        buffer_printf(buffer, parameter->is_optional ? " [%s]" : " %s", parameter->label);
    }
    int padding = SUMMARY_COLUMN - (int)(buffer_length(buffer) - start);
    buffer_printf(buffer, "%*s%s\n", padding > 2 ? padding : 2, "", command->summary);
}

/* NULL for the first. The table is in another order, for speed. */
static const struct command *next_by_name(const struct command *previous)
{
    const struct command *next = NULL;
    for (const struct command *command = commands; command < commands + COMMAND_COUNT; command++) {
        if ((!previous || strcmp(command->name.data, previous->name.data) > 0) &&
            (!next || strcmp(command->name.data, next->name.data) < 0))
            next = command;
    }
    return next;
}

void run_help(struct session *session, const struct request *request)
{
    struct buffer *buffer = reply_buffer(session);
    size_t start = reply_begin_data(session);

    if (request->count == 0) {
        for (const struct command *command = NULL; (command = next_by_name(command));)
            add_help(buffer, command);
    } else {
        const struct command *command = command_find(request->arguments[0].text);
        if (!command) {
            reply_failure(session, RESULT_NOT_FOUND);
            return;
        }
        add_help(buffer, command);
        if (command == &commands[COMMAND_SET_POLICY])
            policy_text_add_help(buffer);
    }
    reply_end_data(session, start);
}
