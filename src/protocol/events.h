/* Replies that a session is given outside its own turn. */
#pragma once

#include "protocol/session.h"

/* The engine's answers to `reserve` and to tasks. */
extern const struct engine_events session_events;

/* Refuses the command whose body is arriving, and frees what has come. The rest is dropped. */
void session_refuse_body(struct session *session, enum outcome outcome);
