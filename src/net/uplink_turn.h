/* What a standby's server asks of its uplink, in the turns of the loop. */
#pragma once

#include "net/uplink.h"

/* These two begin and end a turn. The second is false if it needs another at once. */
void uplink_receive(struct uplink *uplink);
bool uplink_send(struct uplink *uplink);

/* Whether clients that are waiting may be accepted: the active server has answered since they came.
 * If not, ask again in later turns. So a client that comes during a takeover stays in the backlog,
 * with its commands, and is not tied to a server that has died. */
bool uplink_admits(struct uplink *uplink);

/* A stream for a client's connection. NULL if there is no link, or no memory. */
struct stream *uplink_begin_connection(struct uplink *uplink, enum role role, const char *peer);

/* Asks the active server to answer what it has run, and close every connection. */
void uplink_leave(struct uplink *uplink);
