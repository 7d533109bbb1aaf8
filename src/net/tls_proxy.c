/* Each direction holds about one record at a time: its source is not read until that has been
 * passed on. A connection lasts until the peer fails, or the server has closed its end and all that
 * it wrote has been sent. */
#include "net/tls_proxy.h"

#include "base/buffer.h"
#include "net/turn.h"
#include "system/socket_option.h"
#include "system/sockets.h"
#include "tls_stream.h"

#include <stdlib.h>
#include <unistd.h>

/* Small, so that little is left to send once the server has closed its end. */
enum { PAIR_BUFFER_SIZE = 4 * TLS_RECORD_SIZE };

#define RETRY_SECONDS 0.1
/* How long a peer may take no data after the server has closed its end. */
#define STALL_SECONDS 10.0

struct tls_proxy {
    struct ev_loop *loop;
    struct tls_proxy_settings settings;
    ev_io listener;
    ev_timer retry;
    struct list tunnels;
    int count;
};

struct tunnel {
    struct tls_proxy *proxy;
    struct list link;
    ev_io peer, server;
    ev_timer stall;
    struct tls_stream *tls;
    struct buffer input; /* decrypted, for the server */
    bool peer_has_ended;
};

static void tunnel_close(struct tunnel *tunnel)
{
    struct tls_proxy *proxy = tunnel->proxy;

    ev_io_stop(proxy->loop, &tunnel->peer);
    ev_io_stop(proxy->loop, &tunnel->server);
    ev_timer_stop(proxy->loop, &tunnel->stall);
    if (tunnel->tls)
        tls_stream_free(tunnel->tls);
    close(tunnel->peer.fd);
    close(tunnel->server.fd);
    buffer_free(&tunnel->input);
    list_remove(&tunnel->link);
    free(tunnel);
    proxy->count--;
    ev_io_start(proxy->loop, &proxy->listener);
}

/* These three are false if the tunnel is to be closed. */

static bool read_peer(struct tunnel *tunnel)
{
    char *to = buffer_reserve(&tunnel->input, 2 * TLS_RECORD_SIZE);
    if (!to)
        return false;

    struct read_result read = tls_stream_receive(tunnel->tls, to, TLS_RECORD_SIZE);
    buffer_commit(&tunnel->input, to + read.length);
    tunnel->peer_has_ended = read.is_at_end;
    return !read.failed;
}

static bool pass_to_server(struct tunnel *tunnel)
{
    if (buffer_length(&tunnel->input) == 0 && !tunnel->peer_has_ended && !read_peer(tunnel))
        return false;

    struct text input = buffer_text(&tunnel->input);
    ssize_t sent =
        input.length ? send(tunnel->server.fd, input.data, input.length, MSG_NOSIGNAL) : 0;
    /* A server that takes no more may have left a response, which must still be passed on. */
    if (socket_has_failed(sent) || sent == (ssize_t)input.length) {
        buffer_free(&tunnel->input);
        if (tunnel->peer_has_ended)
            shutdown(tunnel->server.fd, SHUT_WR);
    } else if (sent > 0) {
        buffer_consume(&tunnel->input, (size_t)sent);
    }
    return true;
}

static bool pass_to_peer(struct tunnel *tunnel)
{
    char record[TLS_RECORD_SIZE];

    if (tls_stream_send(tunnel->tls, NULL, 0, true) < 0)
        return false;
    if (tls_stream_has_unsent(tunnel->tls))
        return true;

    struct read_result read =
        read_result_of(recv(tunnel->server.fd, record, sizeof record, 0), sizeof record);
    return !read.is_at_end && !read.failed &&
           tls_stream_send(tunnel->tls, &(struct iovec){record, read.length}, 1, true) >= 0;
}

static void watch(struct tunnel *tunnel)
{
    struct ev_loop *loop = tunnel->proxy->loop;
    bool has_input = buffer_length(&tunnel->input) > 0;
    bool has_output = tls_stream_has_unsent(tunnel->tls);
    bool reads_peer = !has_input && !tunnel->peer_has_ended;
    int peer_events = (reads_peer ? EV_READ : 0) | (has_output ? EV_WRITE : 0);

    turn_watch(loop, &tunnel->peer, tls_stream_is_busy(tunnel->tls) ? 0 : peer_events);
    turn_watch(loop, &tunnel->server, (has_output ? 0 : EV_READ) | (has_input ? EV_WRITE : 0));
    if (!has_output)
        ev_timer_stop(loop, &tunnel->stall);
    else if (!ev_is_active(&tunnel->stall))
        ev_timer_again(loop, &tunnel->stall);
}

static void advance(void *owner)
{
    struct tunnel *tunnel = owner;
    const char *cause;

    bool is_open =
        tls_stream_is_established(tunnel->tls) || tls_stream_shake_hands(tunnel->tls, &cause);
    /* The server writes nothing before the handshake is done, but it may close its end. */
    if (is_open && (!tls_stream_is_established(tunnel->tls) || pass_to_server(tunnel)) &&
        pass_to_peer(tunnel))
        watch(tunnel);
    else
        tunnel_close(tunnel);
}

static void on_socket(struct ev_loop *loop, ev_io *watcher, int events)
{
    struct tunnel *tunnel = watcher->data;

    if (watcher == &tunnel->peer && events & EV_WRITE)
        ev_timer_stop(loop, &tunnel->stall);
    advance(tunnel);
}

static void on_stall(struct ev_loop *loop, ev_timer *timer, int events)
{
    struct tunnel *tunnel = container_of(timer, struct tunnel, stall);

    if (system_has_hung_up(tunnel->server.fd))
        tunnel_close(tunnel);
}

/* Takes over both sockets. */
static void tunnel_open(struct tls_proxy *proxy, int peer, int server)
{
    struct tunnel *tunnel = malloc(sizeof *tunnel);
    if (!tunnel) {
        close(peer);
        close(server);
        return;
    }

    struct memory *memory = proxy->settings.memory;
    *tunnel = (struct tunnel){
        .proxy = proxy,
        .tls = tls_stream_new(proxy->settings.tls, memory, peer, advance, tunnel),
        .input = buffer_new(memory),
    };
    ev_io_init(&tunnel->peer, on_socket, peer, 0);
    ev_io_init(&tunnel->server, on_socket, server, 0);
    ev_timer_init(&tunnel->stall, on_stall, 0, STALL_SECONDS);
    tunnel->peer.data = tunnel->server.data = tunnel;
    list_append(&proxy->tunnels, &tunnel->link);
    if (++proxy->count == proxy->settings.max_connections)
        ev_io_stop(proxy->loop, &proxy->listener);

    if (tunnel->tls)
        watch(tunnel);
    else
        tunnel_close(tunnel);
}

static void on_listener(struct ev_loop *loop, ev_io *listener, int events)
{
    struct tls_proxy *proxy = container_of(listener, struct tls_proxy, listener);
    struct sockaddr_storage address;
    socklen_t length = sizeof address;
    int pair[2];

    int peer = system_accept(listener->fd, (struct sockaddr *)&address, &length);
    if (peer < 0 && accept_lacks_resources(errno)) {
        ev_io_stop(loop, listener);
        turn_set_timer(loop, &proxy->retry, RETRY_SECONDS);
    }
    if (peer < 0)
        return;
    if (!system_socket_pair(pair)) {
        close(peer);
        return;
    }

    socket_option_set(pair[0], SOL_SOCKET, SO_SNDBUF, PAIR_BUFFER_SIZE);
    if (proxy->settings.serve(proxy->settings.context, pair[0], (struct sockaddr *)&address,
                              length)) {
        tunnel_open(proxy, peer, pair[1]);
    } else {
        close(peer);
        close(pair[1]);
    }
}

static void on_retry(struct ev_loop *loop, ev_timer *timer, int events)
{
    struct tls_proxy *proxy = container_of(timer, struct tls_proxy, retry);

    if (proxy->count < proxy->settings.max_connections)
        ev_io_start(loop, &proxy->listener);
}

struct tls_proxy *tls_proxy_start(struct ev_loop *loop, struct tls_proxy_settings settings)
{
    struct tls_proxy *proxy = malloc(sizeof *proxy);
    if (!proxy)
        return NULL;

    *proxy = (struct tls_proxy){.loop = loop, .settings = settings};
    list_init(&proxy->tunnels);
    ev_init(&proxy->retry, on_retry);
    ev_io_init(&proxy->listener, on_listener, settings.listener, EV_READ);
    ev_io_start(loop, &proxy->listener);
    return proxy;
}

void tls_proxy_stop(struct tls_proxy *proxy)
{
    for (struct list *link; (link = list_pop(&proxy->tunnels));)
        tunnel_close(container_of(link, struct tunnel, link));
    ev_io_stop(proxy->loop, &proxy->listener);
    ev_timer_stop(proxy->loop, &proxy->retry);
    free(proxy);
}
