/* Authenticates a request, and detects cross-site requests and DNS rebinding. */
#pragma once

#include "exchange.h"

/* Whether the Host header names this server. Any other name may be DNS rebinding. */
bool guard_knows_host(const struct exchange *exchange);

bool guard_is_cross_site(const struct exchange *exchange);
/* Whether the request loads a whole page, as when a link is followed. */
bool guard_is_navigation(const struct exchange *exchange);

/* Whether the server has tokens and the request offers one, valid or not. */
bool guard_has_token(const struct exchange *exchange);
/* By the token if there is one, and otherwise by the peer's address. */
enum role guard_role(const struct exchange *exchange);
