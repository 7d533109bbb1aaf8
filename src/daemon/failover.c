/* A server follows, then leads, then follows again. Each is one run of the event loop, with its own
 * service and connections, so nothing else in the daemon has to know that roles change.
 *
 * While it follows, the queue's engine is passive and no client sees it: clients meet an empty
 * engine of their own, and are relayed. When it stops leading, the engine may hold changes that
 * were never committed, so it is thrown away and loaded again.
 *
 * The listening sockets stay open throughout. A client that comes between two roles waits in the
 * backlog, and is then served by whichever server is active. */
#include "failover.h"

#include "base/log.h"
#include "member.h"
#include "process.h"
#include "systemd.h"

#include <inttypes.h>

/* How long a stop waits for the database to record the handover. */
#define STOP_SECONDS 3.0
/* How long slow clients get for their last replies: little, if that holds up a takeover. */
#define BRIEF_SECONDS 0.25
#define PATIENT_SECONDS 1.0

struct life {
    struct member member;
    struct daemon *daemon;
    struct memory relay_memory;
    bool has_announced, has_failed;

    /* The loop runs until this says so. NULL while server.c runs it. */
    bool (*is_done)(struct life *life);
    ev_prepare check;
    ev_timer stop_timer;
};

bool failover_listen(struct listen_set *peer_sockets, const struct options *options)
{
    char host[ADDRESS_TEXT_SIZE];
    unsigned port;

    return !options->peer_address || (address_split(options->peer_address, host, &port) &&
                                      listen_on(peer_sockets, host, port, true));
}

static enum cluster_role role_of(const struct life *life)
{
    return life->member.state->role;
}

static void on_check(struct ev_loop *loop, ev_prepare *watcher, int events)
{
    struct life *life = container_of(watcher, struct life, check);
    if (life->is_done && life->is_done(life))
        ev_break(loop, EVBREAK_ALL);
}

static void run_until(struct life *life, bool (*is_done)(struct life *life))
{
    life->is_done = is_done;
    while (!is_done(life))
        ev_run(life->daemon->loop, 0);
    life->is_done = NULL;
}

/* No session may be open on the engine: closing the store would release its held replies. */
static void unload(struct daemon *daemon)
{
    storage_close(daemon->storage);
    if (daemon->engine)
        engine_free(daemon->engine);
    daemon->engine = NULL;
}

static bool reload(struct life *life)
{
    struct daemon *daemon = life->daemon;

    unload(daemon);
    daemon->engine = daemon_new_engine(&daemon->memory);
    return daemon->engine &&
           storage_load(daemon->storage, daemon->engine, cluster_new_log(life->member.cluster));
}

static bool has_followed(struct life *life)
{
    life->has_failed = life->has_failed || !member_follow(&life->member);
    return life->has_failed || life->daemon->is_stopping || role_of(life) == CLUSTER_PROMOTED ||
           role_of(life) == CLUSTER_FENCED;
}

static void relay_clients(struct life *life)
{
    struct daemon *daemon = life->daemon;

    if (!life->has_announced)
        daemon_announce(daemon);
    life->has_announced = true;

    /* A standby that finds a gap in the log loads again, and its clients notice nothing. */
    do {
        life->has_failed = !reload(life);
        run_until(life, has_followed);
    } while (role_of(life) == CLUSTER_FENCED && !life->has_failed && !daemon->is_stopping);

    bool is_promoted = role_of(life) == CLUSTER_PROMOTED;
    if (is_promoted)
        uplink_aim(life->member.uplink, "", NULL);
    server_settle(daemon->server, is_promoted ? BRIEF_SECONDS : PATIENT_SECONDS);
}

/* Until it is promoted, or stops. */
static void follow(struct life *life)
{
    struct daemon *daemon = life->daemon;
    struct member *member = &life->member;
    struct engine *empty = daemon_new_engine(&life->relay_memory);

    life->has_failed = true;
    if (!empty)
        return;
    daemon_begin_service(daemon, empty);
    daemon->service.failover = &member->hook;
    member->hook.is_standby = true;
    member->uplink = uplink_new(daemon->loop, &daemon->service);

    /* A bad policy file is refused at the start, not found at a takeover. */
    bool has_bad_file = daemon_load_policies(daemon, true) == RESULT_REFUSED;
    if (member->uplink && (life->has_announced || !has_bad_file) &&
        daemon_start_serving(daemon, (struct server_settings){.uplink = member->uplink}))
        relay_clients(life);

    /* The link goes first, so that the jobs of its clients stay reserved. */
    if (member->uplink)
        uplink_aim(member->uplink, "", NULL);
    daemon_stop_serving(daemon, DROP_LAST_REPLIES);
    if (member->uplink)
        uplink_free(member->uplink);
    member->uplink = NULL;
    engine_free(empty);
}

static bool is_fenced(struct life *life)
{
    return role_of(life) == CLUSTER_FENCED;
}

static bool has_led(struct life *life)
{
    return is_fenced(life) || life->daemon->is_stopping || life->member.is_handing_over;
}

static bool has_handed_over(struct life *life)
{
    return is_fenced(life) || (life->daemon->is_stopping && !ev_is_active(&life->stop_timer));
}

static void hand_over(struct life *life)
{
    struct daemon *daemon = life->daemon;

    /* The replies go first: once another server is active, standbys drop their links to this. */
    life->member.is_handing_over = true;
    server_settle(daemon->server, BRIEF_SECONDS);
    cluster_hand_over(life->member.cluster, member_successor(&life->member));

    turn_set_timer(daemon->loop, &life->stop_timer, STOP_SECONDS);
    run_until(life, has_handed_over);
    ev_timer_stop(daemon->loop, &life->stop_timer);
    if (is_fenced(life))
        log_line("this server has handed the queue over");
    else
        log_line("stopping without a handover: the database did not record it in time");
}

/* Until it is fenced, hands over, or stops. */
static void lead(struct life *life)
{
    struct daemon *daemon = life->daemon;
    struct member *member = &life->member;
    struct server_settings settings = {.peer_key = member->key,
                                       .peer_socket = member->peer_sockets->fds[0]};

    life->has_failed = !storage_activate(daemon->storage);
    if (life->has_failed)
        return;
    daemon_begin_service(daemon, daemon->engine);
    daemon->service.failover = &member->hook;
    member->hook.is_standby = false;
    log_line("this server is now the active one; jobs: %" PRIu64,
             state_counts_total(&daemon->engine->counts));
    daemon->service.draining = member->state->is_draining;
    if (daemon->service.draining)
        log_line("the queue is draining: new jobs are refused until 'undrain'");
    daemon_load_policies(daemon, false); /* if that fails, the queue keeps those that it has */

    life->has_failed = !daemon_start_serving(daemon, settings);
    if (!life->has_failed) {
        run_until(life, has_led);
        if (is_fenced(life))
            log_line("this server is no longer the active one: closing all connections");
        else
            hand_over(life);
    }
    daemon_stop_serving(daemon, DROP_LAST_REPLIES);
    if (!daemon->is_stopping)
        unload(daemon);
    ev_timer_stop(daemon->loop, &member->handover_timer);
    member->is_handing_over = false;
}

static struct cluster *open_cluster(struct daemon *daemon)
{
    const struct options *options = &daemon->options;
    struct cluster_config config = {
        .url = options->postgres,
        .queue = options->queue ? options->queue : "default",
        .version = BUILD_VERSION,
        .wake = storage_wake,
        .context = daemon->storage,
        .spins = !options->no_spin && process_has_cpu_to_spare(),
    };

    if (options->log_directory &&
        !(config.import = storage_open_directory(daemon->storage, options, &daemon->memory)))
        return NULL;
    return cluster_open(&config);
}

static void live(struct life *life)
{
    struct daemon *daemon = life->daemon;

    ev_init(&life->stop_timer, turn_wake);
    ev_prepare_init(&life->check, on_check);
    ev_set_priority(&life->check, TURN_ROLE);
    ev_prepare_start(daemon->loop, &life->check);
    while (!life->has_failed && !daemon->is_stopping) {
        follow(life);
        /* Even to stop: the others would have to wait for a server that took over and vanished. */
        if (!life->has_failed && role_of(life) == CLUSTER_PROMOTED)
            lead(life);
    }
    ev_prepare_stop(daemon->loop, &life->check);
    systemd_notify("STOPPING=1");
    storage_close(daemon->storage);
}

bool failover_run(struct daemon *daemon, struct listen_set *peer_sockets)
{
    struct life life = {.daemon = daemon,
                        .member = {.daemon = daemon, .peer_sockets = peer_sockets}};

    daemon->storage = storage_new(daemon->loop);
    life.member.cluster = daemon->storage ? open_cluster(daemon) : NULL;
    if (!life.member.cluster)
        return false;
    life.member.state = cluster_state(life.member.cluster);
    member_init(&life.member);
    memory_init(&life.relay_memory, daemon->memory.limit);

    live(&life);

    daemon->service = (struct service){0};
    memory_destroy(&life.relay_memory);
    tls_key_free(life.member.key);
    cluster_close(life.member.cluster);
    return !life.has_failed;
}
