/* TLS handshakes, the deadline for gaining a role, and the loss of one when tokens are reloaded. */
#pragma once

#include "connection.h"

/* Goes on with a connection's handshake. True if that has succeeded, and it is to be read now.
 * Otherwise this has moved it on. */
bool login_shake_hands(struct connection *connection);

/* Closes the connection that has been unauthenticated longest. False if there is none. */
bool login_close_oldest(struct pool *pool, const char *cause);
/* Closes some of those whose time is up. Returns the next deadline, or NEVER. */
nanos login_expire(struct pool *pool);

/* Checks some more connections against the reloaded tokens, until `*next_id` is 0. */
void login_review(struct pool *pool, uint64_t *next_id);
