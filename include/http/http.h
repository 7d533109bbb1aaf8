/* Metrics, health checks and the dashboard, served from the daemon's own loop. */
#pragma once

#include "net/access.h"
#include "net/tls.h"
#include "net/uplink.h"
#include "protocol/service.h"

#include <ev.h>

enum {
    HTTP_MAX_CONNECTIONS = 64,
    /* Beside the socket: its connections, libmicrohttpd's own two, and one to read /proc with. */
    HTTP_DESCRIPTORS = HTTP_MAX_CONNECTIONS + 3,
    /* The TLS proxy has two for each connection. libmicrohttpd may have as many: see http.c. */
    HTTPS_DESCRIPTORS = 4 * HTTP_MAX_CONNECTIONS + 3,
};

/* All of it is borrowed. */
struct http_settings {
    int socket; /* listening */
    const struct access *access;
    struct dashboard *dashboard;
    struct tls *tls;       /* NULL for plain HTTP */
    struct uplink *uplink; /* at a standby, which passes API requests on through it */
    /* Names that a Host header may give, besides IP addresses, localhost and the machine's own. */
    const char *const *hosts;
    int host_count;
};

/* NULL, having logged the cause, on failure. */
struct http *http_start(struct ev_loop *loop, struct service *service,
                        struct http_settings settings);
/* Closes every connection. */
void http_stop(struct http *http);

/* Takes over the stream of a request that a standby has passed on. `server` is a struct http. */
void http_take_request(void *server, struct stream *stream);

/* Whether only metrics and health are served: the socket faces a network, with no tokens. */
bool http_is_locked(const struct http *http);
