#include "downlinks.h"

#include "acceptor.h"
#include "base/log.h"
#include "remote.h"
#include "streams.h"
#include "system/sockets.h"

#include <stdlib.h>

static void on_caller(struct ev_loop *loop, ev_io *watcher, int events)
{
    container_of(watcher, struct downlinks, listener)->has_callers = true;
}

static void on_tick(struct ev_loop *loop, ev_timer *timer, int events)
{
    struct downlinks *downlinks = container_of(timer, struct downlinks, tick);

    ev_io_start(loop, &downlinks->listener);
    for (int i = 0; i < downlinks->count; i++)
        link_tick(downlinks->items[i].link);
}

struct downlinks *downlinks_start(struct pool *pool)
{
    struct downlinks *downlinks = calloc(1, sizeof *downlinks);
    if (!downlinks)
        return NULL;
    downlinks->pool = pool;
    ev_io_init(&downlinks->listener, on_caller, pool->settings.peer_socket, EV_READ);
    ev_timer_init(&downlinks->tick, on_tick, 0, LINK_TICK_SECONDS);
    ev_io_start(pool->loop, &downlinks->listener);
    ev_timer_again(pool->loop, &downlinks->tick);
    return downlinks;
}

static void drop(struct downlinks *downlinks, int index)
{
    struct downlink *item = &downlinks->items[index];

    streams_lose(item->link);
    link_free(item->link);
    memmove(item, item + 1, (size_t)(--downlinks->count - index) * sizeof *item);
}

void downlinks_stop(struct downlinks *downlinks)
{
    downlinks_send(downlinks);
    while (downlinks->count > 0)
        drop(downlinks, 0);
    ev_io_stop(downlinks->pool->loop, &downlinks->listener);
    ev_timer_stop(downlinks->pool->loop, &downlinks->tick);
    free(downlinks);
}

/* Peers without the key cannot keep a standby out: the oldest of them goes. */
static bool make_room(struct downlinks *downlinks)
{
    for (int i = 0; downlinks->count == SERVER_MAX_LINKS && i < downlinks->count; i++) {
        if (!link_is_established(downlinks->items[i].link))
            drop(downlinks, i);
    }
    return downlinks->count < SERVER_MAX_LINKS;
}

/* One a turn, so that each can begin its handshake before a later one pushes it out. */
static void accept_caller(struct downlinks *downlinks)
{
    struct pool *pool = downlinks->pool;

    downlinks->has_callers = false;
    bool has_room = make_room(downlinks);
    int fd = has_room ? system_accept(downlinks->listener.fd, NULL, NULL) : -1;
    if (fd < 0) {
        ev_io_stop(pool->loop, &downlinks->listener); /* until the next tick */
        return;
    }
    struct downlink *item = &downlinks->items[downlinks->count];
    address_of_peer(fd, item->address);
    item->link = link_new(pool->loop, pool->service, pool->settings.peer_key, fd, LINK_CALLED);
    downlinks->count += item->link != NULL;
}

static void begin_stream(struct downlinks *downlinks, struct link *link, const struct frame *frame)
{
    struct pool *pool = downlinks->pool;
    struct stream *stream = streams_accept(link, frame);

    if (!stream)
        return;
    if (downlinks->is_closing || (frame->type == FRAME_REQUEST && !pool->requests.take)) {
        stream_end(stream); /* with nothing in it, which says that nothing was run */
        stream_free(stream);
    } else if (frame->type == FRAME_REQUEST) {
        pool->requests.take(pool->requests.context, stream);
    } else {
        acceptor_admit_stream(pool, stream);
    }
}

static void answer_ping(const struct downlinks *downlinks, struct link *link)
{
    const char *obstacle = service_obstacle_text(downlinks->pool->service);

    if (!downlinks->is_closing)
        link_add_frame(link, (struct frame){FRAME_PONG, 0, text_of(obstacle ? obstacle : "")});
}

static void take_frame(struct downlinks *downlinks, struct link *link, const struct frame *frame)
{
    if (frame->type == FRAME_PING)
        answer_ping(downlinks, link);
    else if (frame->type == FRAME_LEAVING)
        remote_end_all(link);
    else if (frame->type == FRAME_CONNECTION || frame->type == FRAME_REQUEST)
        begin_stream(downlinks, link, frame);
    else
        streams_deliver(link, frame);
}

static void log_failure(struct pool *pool, const struct downlink *item)
{
    if (link_is_established(item->link))
        log_line("lost the link to the standby at %s: %s", item->address, item->link->failure);
    else if (!item->link->peer_is_gone) /* as a probe is, or a standby that gave up waiting */
        connection_log_refusal(pool, item->address, item->link->failure);
}

void downlinks_receive(struct downlinks *downlinks)
{
    bool has_news = false;

    if (downlinks->has_callers)
        accept_caller(downlinks);
    for (int i = downlinks->count - 1; i >= 0; i--) {
        struct link *link = downlinks->items[i].link;
        has_news |= link->has_news;
        link_receive(link);
        for (struct frame frame; link_take_frame(link, &frame);)
            take_frame(downlinks, link, &frame);
        if (link->failure) {
            log_failure(downlinks->pool, &downlinks->items[i]);
            drop(downlinks, i);
        }
    }
    /* Between a read and the running of its commands, as receive.c does for a socket. */
    if (has_news)
        connection_find_hangups(downlinks->pool);
}

bool downlinks_send(struct downlinks *downlinks)
{
    bool is_done = true;

    for (int i = 0; i < downlinks->count; i++) {
        link_send(downlinks->items[i].link);
        is_done &= !downlinks->items[i].link->failure;
    }
    return is_done;
}
