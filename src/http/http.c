/* The HTTP server: drives libmicrohttpd from the daemon's loop.
 *
 * In a turn's run phase, MHD_run reads requests and writes responses, if a socket or a timer has
 * made that due. A response that has to wait, for the disk or for its next time slice, is "parked":
 * its connection is suspended until it has something to send. Parked responses take turns at the
 * time slice, so a long one cannot hold up a short one.
 *
 * For HTTPS, net/tls_proxy.h listens, and libmicrohttpd is given plain connections. */
#include "base/log.h"
#include "net/listen.h"
#include "net/tls_proxy.h"
#include "net/turn.h"
#include "relayed.h"
#include "routes.h"
#include "sockets.h"

#include <stdlib.h>

enum {
    /* On a network, so that one peer cannot shut out the health checks of another. */
    CONNECTIONS_PER_PEER = HTTP_MAX_CONNECTIONS / 2,
    /* Also the limit on a request's headers. */
    CONNECTION_MEMORY = 64 * 1024,
};

/* How long all responses together may be worked on in one turn of the loop. */
#define TIME_SLICE (500 * MICROSECOND)

/* Called once with the headers, then with each piece of the body, then until it responds. */
static enum MHD_Result on_request(void *http, struct MHD_Connection *connection, const char *path,
                                  const char *method, const char *version, const char *piece,
                                  size_t *piece_size, void **state)
{
    struct exchange *exchange = *state;

    if (!exchange) {
        struct deadline *deadline =
            MHD_get_connection_info(connection, MHD_CONNECTION_INFO_SOCKET_CONTEXT)->socket_context;
        *state = exchange = deadline ? exchange_new(http, connection, deadline) : NULL;
        if (!exchange)
            return MHD_NO;
        /* To respond this early leaves the body unread, and closes the connection. */
        return routes_begin(exchange, method, path) ? MHD_YES : exchange_respond(exchange);
    }
    if (*piece_size == 0)
        return exchange_respond(exchange);
    deadline_extend(exchange->deadline, *piece_size);
    if (exchange->source && exchange->source->take)
        exchange->source->take(exchange, (struct text){piece, *piece_size});
    *piece_size = 0;
    return MHD_YES;
}

static void on_request_end(void *http, struct MHD_Connection *connection, void **state,
                           enum MHD_RequestTerminationCode cause)
{
    if (*state)
        exchange_free(*state);
    *state = NULL;
}

static enum MHD_Result on_accept(void *access, const struct sockaddr *peer, socklen_t length)
{
    return access_admits(access, peer) ? MHD_YES : MHD_NO;
}

/* Each connection has a deadline. If there is no memory for that, its first request closes it. */
static void on_connection(void *context, struct MHD_Connection *connection, void **deadline,
                          enum MHD_ConnectionNotificationCode event)
{
    struct http *http = context;

    if (event == MHD_CONNECTION_NOTIFY_STARTED) {
        *deadline = malloc(sizeof(struct deadline));
        if (*deadline)
            deadline_init(
                *deadline, http->loop,
                MHD_get_connection_info(connection, MHD_CONNECTION_INFO_CONNECTION_FD)->connect_fd);
        return;
    }
    if (*deadline)
        deadline_stop(*deadline);
    free(*deadline);
    /* At its limit of connections libmicrohttpd stops watching the listening socket, and it starts
     * again only in the run after one has closed. */
    http->is_due = true;
}

static bool serve_decrypted(void *context, int socket, const struct sockaddr *peer,
                            socklen_t length)
{
    struct http *http = context;

    http->is_due = true;
    return MHD_add_connection(http->daemon, socket, peer, length);
}

static void on_alarm(struct ev_loop *loop, ev_timer *timer, int events)
{
    container_of(timer, struct http, alarm)->is_due = true;
}

/* Those that get no time keep their place, ahead of those that do. */
static void serve_parked(struct http *http)
{
    struct list served;

    list_init(&served);
    while (!list_is_empty(&http->parked) && clock_now() < http->slice_ends) {
        struct exchange *exchange = container_of(list_pop(&http->parked), struct exchange, link);
        if (exchange_produce(exchange))
            exchange_resume(exchange);
        else
            list_append(&served, &exchange->link);
    }
    list_append_all(&http->parked, &served);
}

static bool parked_are_due(struct http *http)
{
    list_for_each (link, &http->parked) {
        if (!exchange_is_waiting(container_of(link, struct exchange, link)))
            return true;
    }
    return false;
}

static void on_run_phase(struct ev_loop *loop, ev_prepare *watcher, int events)
{
    struct http *http = container_of(watcher, struct http, run_phase);
    if (!http->is_due && list_is_empty(&http->remote_requests))
        return;

    http->service->engine->now = clock_now();
    http->slice_ends = http->service->engine->now + TIME_SLICE;
    if (http->is_due) {
        http->is_due = false;
        http->has_run = true;
        serve_parked(http);
        http_sockets_run(http->sockets, loop);
    }
    remote_requests_run(http);
}

/* Comes after the engine's tasks and the log's writes, which are what parked exchanges wait for. */
static void on_reply_phase(struct ev_loop *loop, ev_prepare *watcher, int events)
{
    struct http *http = container_of(watcher, struct http, reply_phase);
    MHD_UNSIGNED_LONG_LONG milliseconds;

    if (http->is_due || parked_are_due(http) || remote_requests_are_due(http))
        turn_set_timer(loop, &http->alarm, 0);
    else if (http->has_run && MHD_get_timeout(http->daemon, &milliseconds))
        turn_set_timer(loop, &http->alarm, (double)milliseconds / 1000);
    http->has_run = false;
}

static struct MHD_Daemon *start_daemon(struct http *http)
{
    bool is_proxied = http->settings.tls;
    /* The proxy keeps to the limit, but may close a connection before libmicrohttpd notices. */
    int limit = (is_proxied ? 2 : 1) * HTTP_MAX_CONNECTIONS;
    struct MHD_OptionItem options[] = {
        {MHD_OPTION_CONNECTION_LIMIT, limit, NULL},
        {MHD_OPTION_PER_IP_CONNECTION_LIMIT, http->is_loopback ? 0 : CONNECTIONS_PER_PEER, NULL},
        {MHD_OPTION_CONNECTION_TIMEOUT, DEADLINE_SECONDS, NULL},
        {MHD_OPTION_CONNECTION_MEMORY_LIMIT, CONNECTION_MEMORY, NULL},
        {MHD_OPTION_NOTIFY_COMPLETED, (intptr_t)on_request_end, http},
        {MHD_OPTION_NOTIFY_CONNECTION, (intptr_t)on_connection, http},
        {is_proxied ? MHD_OPTION_END : MHD_OPTION_LISTEN_SOCKET, http->settings.socket, NULL},
        {MHD_OPTION_END, 0, NULL},
    };
    unsigned flags =
        HTTP_SOCKETS_FLAGS | MHD_ALLOW_SUSPEND_RESUME | (is_proxied ? MHD_USE_NO_LISTEN_SOCKET : 0);
    return MHD_start_daemon(flags, 0, on_accept, (void *)http->settings.access, on_request, http,
                            MHD_OPTION_ARRAY, options, MHD_OPTION_END);
}

static void stop_daemon(struct http *http)
{
    MHD_quiesce_daemon(http->daemon); /* or it would close the socket */
    MHD_stop_daemon(http->daemon);
}

static bool start_tls_proxy(struct http *http)
{
    struct tls_proxy_settings settings = {
        .listener = http->settings.socket,
        .tls = http->settings.tls,
        .memory = http->service->engine->memory,
        .max_connections = HTTP_MAX_CONNECTIONS,
        .serve = serve_decrypted,
        .context = http,
    };
    http->tls_proxy = tls_proxy_start(http->loop, settings);
    return http->tls_proxy;
}

static void start_watchers(struct http *http)
{
    ev_init(&http->alarm, on_alarm);
    ev_prepare_init(&http->run_phase, on_run_phase);
    ev_prepare_init(&http->reply_phase, on_reply_phase);
    ev_set_priority(&http->run_phase, TURN_RUN);
    ev_set_priority(&http->reply_phase, TURN_REPLY);
    ev_prepare_start(http->loop, &http->run_phase);
    ev_prepare_start(http->loop, &http->reply_phase);
}

struct http *http_start(struct ev_loop *loop, struct service *service,
                        struct http_settings settings)
{
    struct http *http = malloc(sizeof *http);
    if (http) {
        *http = (struct http){.loop = loop, .service = service, .settings = settings};
        http->is_due = true; /* the first run is what puts the socket under watch */
        http->is_loopback = listen_socket_is_local(settings.socket);
        list_init(&http->parked);
        list_init(&http->remote_requests);
        http->daemon = start_daemon(http);
    }
    if (http && http->daemon &&
        !(http->sockets = http_sockets_start(loop, http->daemon, &http->is_due)))
        stop_daemon(http);
    if (!http || !http->sockets) {
        log_line("cannot start the HTTP server: out of memory or descriptors");
        free(http);
        return NULL;
    }
    start_watchers(http);
    if (settings.tls && !start_tls_proxy(http)) {
        log_line("cannot start the HTTP server: out of memory");
        http_stop(http);
        return NULL;
    }
    return http;
}

void http_stop(struct http *http)
{
    if (http->tls_proxy)
        tls_proxy_stop(http->tls_proxy);
    http_sockets_stop(http->sockets, http->loop);
    ev_timer_stop(http->loop, &http->alarm);
    ev_prepare_stop(http->loop, &http->run_phase);
    ev_prepare_stop(http->loop, &http->reply_phase);

    remote_requests_close(http);
    while (!list_is_empty(&http->parked))
        exchange_resume(container_of(http->parked.next, struct exchange, link));
    stop_daemon(http);
    free(http);
}

bool http_is_locked(const struct http *http)
{
    return !http->is_loopback && !access_has_tokens(http->settings.access);
}
