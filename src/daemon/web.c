#include "web.h"

#include "base/log.h"
#include "http/dashboard.h"
#include "http/http.h"
#include "net/address.h"
#include "net/listen.h"

#include <stdlib.h>

struct web {
    const struct options *options;
    char host[ADDRESS_TEXT_SIZE];
    const char *names[1 + OPTIONS_MAX_REPEATS];
    struct listen_set sockets;
    struct dashboard *dashboard;
    struct http *servers[LISTEN_MAX_SOCKETS]; /* one for each socket */
};

bool web_open(struct web **result, const struct options *options)
{
    if (!options->http_address)
        return true;
    struct web *web = *result = calloc(1, sizeof *web);
    if (!web) {
        log_line("cannot start: out of memory");
        return false;
    }

    unsigned port;
    web->options = options;
    if (!address_split(options->http_address, web->host, &port) || listen_is_unix(web->host)) {
        log_line("--http: '%s' is not ADDR:PORT, such as 127.0.0.1:11380", options->http_address);
        return false;
    }
    return listen_on(&web->sockets, web->host, port, true);
}

uint64_t web_descriptors(const struct web *web)
{
    if (!web)
        return 0;
    return (uint64_t)web->sockets.count *
           (1 + (web->options->http_tls ? HTTPS_DESCRIPTORS : HTTP_DESCRIPTORS));
}

bool web_start(struct web *web, struct ev_loop *loop, struct service *service,
               struct server *server, const struct server_settings *with)
{
    if (!web)
        return true;

    web->dashboard = dashboard_start(loop, service);
    if (!web->dashboard)
        return false;

    struct http_settings settings = {
        .dashboard = web->dashboard,
        .access = with->access,
        .uplink = with->uplink,
        .tls = web->options->http_tls ? with->tls : NULL,
        .hosts = web->names,
    };
    web->names[settings.host_count++] = web->host;
    for (int i = 0; i < web->options->http_hosts.count; i++)
        web->names[settings.host_count++] = web->options->http_hosts.items[i];

    service->engine->timing = true;
    for (int i = 0; i < web->sockets.count; i++) {
        settings.socket = web->sockets.fds[i];
        web->servers[i] = http_start(loop, service, settings);
        if (!web->servers[i])
            return false;
    }
    server_set_request_taker(server, (struct request_taker){http_take_request, web->servers[0]});
    return true;
}

void web_announce(const struct web *web)
{
    for (int i = 0; web && i < web->sockets.count; i++) {
        const char *scheme = web->options->http_tls ? "https" : "http";
        char address[ADDRESS_TEXT_SIZE];

        address_of_socket(web->sockets.fds[i], address);
        if (http_is_locked(web->servers[i]))
            log_line("metrics and health checks at %s://%s/ (on a network, the dashboard needs "
                     "--token-file)",
                     scheme, address);
        else
            log_line("dashboard, metrics and health checks at %s://%s/", scheme, address);
    }
}

void web_stop(struct web *web)
{
    if (!web)
        return;
    for (int i = 0; i < web->sockets.count && web->servers[i]; i++) {
        http_stop(web->servers[i]);
        web->servers[i] = NULL;
    }
    dashboard_stop(web->dashboard);
    web->dashboard = NULL;
}

void web_close(struct web *web)
{
    if (!web)
        return;
    listen_close(&web->sockets);
    free(web);
}
