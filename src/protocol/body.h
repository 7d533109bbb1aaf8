/* The counted bytes that follow some commands' lines: a job's body, or a text. */
#pragma once

#include "protocol/session.h"
#include "request.h"

/* Refuses the command, runs it if its whole body is in `input`, or else starts to collect that.
 * Returns how much of `input` it took. */
size_t body_begin(struct session *session, struct request *request, struct text input);
/* Takes what it can of an arriving body and its CRLF, and then runs the command. */
size_t body_take(struct session *session, struct text input);
/* Frees the body that is arriving. The caller changes the phase. */
void body_free(struct session *session);

/* The memory that arriving bodies would give up for a put. */
size_t body_reclaimable(const struct service *service);
