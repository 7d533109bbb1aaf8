/* What sessions log: each command and reply while the service traces, and always the audited
 * commands with their outcomes. No body, text or token is ever part of that. */
#pragma once

#include "protocol/session.h"
#include "request.h"

static inline bool trace_wants_request(const struct session *session, const struct command *command)
{
    return session->service->traces || command->flags & COMMAND_AUDITED;
}

/* Before the command runs. */
void trace_request(struct session *session, const struct request *request);
/* Before the refusal of a line that is no request. `command` is NULL for an unknown verb. */
void trace_bad_line(struct session *session, const struct command *command);

static inline bool trace_wants_reply(const struct session *session)
{
    return session->service->traces || session->audited_line;
}

/* Logs the first line of the reply that has been finished since the last call, if there is one. */
void trace_reply(struct session *session);
/* Logs an audited command that will now get no reply. */
void trace_close(struct session *session);

void trace_notice(const struct session *session, const char *message);
