/* A protocol session that runs commands for one HTTP request. */
#pragma once

#include "exchange.h"
#include "protocol/session.h"

struct call {
    struct session session;
    char address[SESSION_ADDRESS_SIZE]; /* of the request's peer */
};

/* If memory ran out it fails the response, and returns false. Either way, session_close ends
 * the call. */
bool call_open(struct call *call, struct exchange *exchange);

void call_feed(struct call *call, struct text input);

/* The next piece of its replies. Empty if none may be sent yet. */
struct text call_output(struct call *call);
/* Whether its next reply waits for the engine, or for the log. */
bool call_awaits_reply(struct call *call);
