/* --http: metrics, health checks and the dashboard. Each function but web_open takes NULL too, for
 * a daemon without the flag. */
#pragma once

#include "options.h"
#include "protocol/service.h"
#include "security.h"

#include <ev.h>

struct web;

/* Opens the sockets, if the options, which are borrowed, ask for any. Logs the cause of a failure.
 * Either way, web_stop follows. */
bool web_open(struct web **web, const struct options *options);

/* How many descriptors it may come to use. */
uint64_t web_descriptors(const struct web *web);

/* Logs the cause of a failure. */
bool web_start(struct web *web, struct ev_loop *loop, struct service *service,
               const struct security *security);

/* Logs where it can be reached. */
void web_announce(const struct web *web);

void web_stop(struct web *web);
