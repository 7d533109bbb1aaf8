/* Who is asking, and whether some other site's page has put their browser up to it. */
#pragma once

#include "exchange.h"

/* A name that is not ours means that someone else's domain has been pointed at this server. */
bool guard_knows_host(const struct exchange *exchange);

bool guard_is_cross_site(const struct exchange *exchange);
/* Whether the request loads a whole page, as when a link is followed. */
bool guard_is_navigation(const struct exchange *exchange);

/* Whether the request shows a token that the server asked for, right or wrong. */
bool guard_has_token(const struct exchange *exchange);
/* By the token if there is one, and otherwise by the peer's address. */
enum role guard_role(const struct exchange *exchange);
