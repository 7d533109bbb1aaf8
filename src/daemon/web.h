/* --http: metrics, health checks and the dashboard. Each function but web_open takes NULL too, for
 * a daemon without the flag. */
#pragma once

#include "net/server.h"
#include "options.h"
#include "protocol/service.h"

#include <ev.h>

struct web;

/* Opens the sockets, if the options, which are borrowed, ask for any. Logs the cause of a failure.
 * Either way, web_close follows. */
bool web_open(struct web **web, const struct options *options);

/* How many descriptors it may come to use. */
uint64_t web_descriptors(const struct web *web);

/* Serves beside `server`, with its access rules, certificate and uplink. Logs the cause of a
 * failure. */
bool web_start(struct web *web, struct ev_loop *loop, struct service *service,
               struct server *server, const struct server_settings *with);

/* Logs where it can be reached. */
void web_announce(const struct web *web);

/* Closes the connections. It can then be started again. */
void web_stop(struct web *web);
void web_close(struct web *web);
