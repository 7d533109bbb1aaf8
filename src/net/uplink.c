#include "base/log.h"
#include "streams.h"
#include "tcp.h"
#include "uplink_turn.h"

#include <stdio.h>
#include <stdlib.h>

enum { OBSTACLE_SIZE = 512, DOUBTFUL_TICKS = 2 * 4 };

struct uplink {
    struct ev_loop *loop;
    const struct service *service;
    ev_timer tick;

    char address[ADDRESS_TEXT_SIZE];
    struct tls_key *key;

    struct link *link;     /* NULL between calls */
    uint64_t pings, pongs; /* on this link */
    uint64_t awaited_pong; /* by clients in the backlog, or 0 */
    bool peer_is_gone, has_complained;
    char obstacle[OBSTACLE_SIZE]; /* "" if there is none */
};

static bool is_up(const struct uplink *uplink)
{
    return uplink->link && uplink->pongs > 0;
}

static void ping(struct uplink *uplink)
{
    link_add_frame(uplink->link, (struct frame){.type = FRAME_PING});
    uplink->pings++;
}

static void take_pong(struct uplink *uplink, struct text obstacle)
{
    if (uplink->pongs++ == 0)
        log_line("relaying clients to the active server at %s", uplink->address);
    uplink->peer_is_gone = uplink->has_complained = false;
    snprintf(uplink->obstacle, sizeof uplink->obstacle, "%.*s", (int)obstacle.length,
             obstacle.data);
}

static void take_frames(struct uplink *uplink)
{
    link_receive(uplink->link);
    for (struct frame frame; link_take_frame(uplink->link, &frame);) {
        if (frame.type == FRAME_PONG)
            take_pong(uplink, frame.payload);
        else
            streams_deliver(uplink->link, &frame);
    }
}

static void hang_up(struct uplink *uplink)
{
    if (uplink->link) {
        streams_lose(uplink->link);
        link_free(uplink->link);
    }
    uplink->link = NULL;
    uplink->pings = uplink->pongs = uplink->awaited_pong = 0;
}

static void note_failure(struct uplink *uplink, const char *cause, bool is_gone)
{
    uplink->peer_is_gone = is_gone;
    snprintf(uplink->obstacle, sizeof uplink->obstacle, "no link to the active server at %s: %s",
             uplink->address, cause);
    if (!uplink->has_complained)
        log_line("%s", uplink->obstacle);
    uplink->has_complained = true;
}

static void call(struct uplink *uplink)
{
    int fd = tcp_connect(uplink->address);
    if (fd < 0) {
        note_failure(uplink, strerror(errno), errno == ECONNREFUSED);
        return;
    }
    uplink->link = link_new(uplink->loop, uplink->service, uplink->key, fd, LINK_CALLER);
    if (uplink->link)
        ping(uplink);
    else
        note_failure(uplink, "out of memory", false);
}

/* A link that has worked is tried again at once, and any other at the next tick. */
static void drop_failed_link(struct uplink *uplink)
{
    bool was_up = is_up(uplink);

    note_failure(uplink, uplink->link->failure, uplink->link->peer_is_gone);
    hang_up(uplink);
    if (was_up)
        call(uplink);
}

static void on_tick(struct ev_loop *loop, ev_timer *timer, int events)
{
    struct uplink *uplink = container_of(timer, struct uplink, tick);

    if (uplink->link) {
        link_tick(uplink->link);
        if (is_up(uplink))
            ping(uplink);
    } else if (uplink->address[0]) {
        call(uplink);
    }
}

struct uplink *uplink_new(struct ev_loop *loop, const struct service *service)
{
    struct uplink *uplink = malloc(sizeof *uplink);
    if (!uplink) {
        log_line("out of memory");
        return NULL;
    }
    *uplink = (struct uplink){.loop = loop, .service = service};
    ev_timer_init(&uplink->tick, on_tick, 0, LINK_TICK_SECONDS);
    ev_timer_again(loop, &uplink->tick);
    return uplink;
}

void uplink_free(struct uplink *uplink)
{
    hang_up(uplink);
    ev_timer_stop(uplink->loop, &uplink->tick);
    free(uplink);
}

void uplink_aim(struct uplink *uplink, const char *address, struct tls_key *key)
{
    if (key == uplink->key && strcmp(address, uplink->address) == 0)
        return;
    /* The database can tell of a handover before the loop has seen the last replies arrive. */
    if (is_up(uplink)) {
        uplink->link->has_news = true;
        take_frames(uplink);
    }
    hang_up(uplink);
    snprintf(uplink->address, sizeof uplink->address, "%s", address);
    snprintf(uplink->obstacle, sizeof uplink->obstacle, "calling the active server at %s", address);
    uplink->key = key;
    uplink->peer_is_gone = uplink->has_complained = false;
    if (address[0])
        call(uplink);
}

enum uplink_evidence uplink_evidence(const struct uplink *uplink)
{
    if (is_up(uplink) && uplink->link->silent_ticks == 0)
        return UPLINK_ANSWERING;
    return uplink->peer_is_gone ? UPLINK_GONE : UPLINK_UNSURE;
}

const char *uplink_obstacle(const struct uplink *uplink)
{
    if (!uplink->address[0])
        return "no server is active";
    if (is_up(uplink) && uplink->link->silent_ticks > DOUBTFUL_TICKS)
        return "the active server does not answer";
    return uplink->obstacle[0] ? uplink->obstacle : NULL;
}

void uplink_receive(struct uplink *uplink)
{
    if (!uplink->link)
        return;
    take_frames(uplink);
    if (uplink->link->failure)
        drop_failed_link(uplink);
}

bool uplink_send(struct uplink *uplink)
{
    if (uplink->link)
        link_send(uplink->link);
    return !uplink->link || !uplink->link->failure;
}

bool uplink_admits(struct uplink *uplink)
{
    if (!is_up(uplink))
        return false;
    if (uplink->awaited_pong == 0) {
        ping(uplink);
        uplink->awaited_pong = uplink->pings;
    }
    if (uplink->pongs < uplink->awaited_pong)
        return false;
    uplink->awaited_pong = 0;
    return true;
}

struct stream *uplink_begin_connection(struct uplink *uplink, enum role role, const char *peer)
{
    return is_up(uplink) ? streams_begin(uplink->link, FRAME_CONNECTION, role, peer) : NULL;
}

struct stream *uplink_begin_request(struct uplink *uplink, enum role role, const char *peer)
{
    return is_up(uplink) ? streams_begin(uplink->link, FRAME_REQUEST, role, peer) : NULL;
}

void uplink_leave(struct uplink *uplink)
{
    if (is_up(uplink))
        link_add_frame(uplink->link, (struct frame){.type = FRAME_LEAVING});
}
