/* Watches libmicrohttpd's sockets from the loop. It has epoll on Linux and only select elsewhere,
 * so there is a source for each. */
#pragma once

#include <ev.h>
#include <microhttpd.h>
#include <stdbool.h>

/* For MHD_start_daemon. */
extern const unsigned HTTP_SOCKETS_FLAGS;

/* Sets `*is_due` whenever a socket is ready. NULL if memory ran out. */
struct http_sockets *http_sockets_start(struct ev_loop *loop, struct MHD_Daemon *daemon,
                                        bool *is_due);
void http_sockets_stop(struct http_sockets *sockets, struct ev_loop *loop);

/* MHD_run, which may open and close sockets. */
void http_sockets_run(struct http_sockets *sockets, struct ev_loop *loop);
