/* How connections gain a role, and lose it. */
#pragma once

#include "connection.h"

/* For struct session_host. */
enum role login_authenticate(struct session *session, struct text token);

/* Takes the next steps of as many waiting TLS handshakes as fit in a turn. */
void login_shake_hands(struct server *server);

/* Checks some more connections against the reloaded tokens, while `next_to_review` is not 0. */
void login_review(struct server *server);
