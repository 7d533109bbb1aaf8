/* At a standby, a connection whose commands go to the active server.
 *
 * Until it has shaken hands and has a role, it is an ordinary connection, which can run nothing but
 * `auth` and its like. From then on its session is paused, and only holds the replies that come
 * back. So all the rules for TLS, tokens, memory and closing are those of any other connection. */
#pragma once

#include "connection.h"

/* Ends the session if there is no link. */
void relay_begin(struct connection *connection);

/* Passes on what the credit allows, and returns how much that was. */
size_t relay_input(struct connection *connection, struct text input);
void relay_hang_up(struct connection *connection);
void relay_role(struct connection *connection);
/* Once its input has run: tells the active server if that was the last, or the session is over. */
void relay_finish_input(struct connection *connection);

/* Moves replies to the session, once it has sent the earlier ones. Ends it after the last. */
void relay_collect_replies(struct connection *connection);
bool relay_has_replies(const struct connection *connection);
