/* Replies that a session is given outside its own turn. */
#pragma once

#include "protocol/session.h"

/* The engine's answers to `reserve` and to tasks. */
extern const struct engine_events session_events;

/* Drops the `remaining` bytes of a body and its CRLF, and then refuses its command. Some clients do
 * not listen until they have sent it all, and would miss an earlier reply. */
void session_refuse_body(struct session *session, enum outcome outcome);
