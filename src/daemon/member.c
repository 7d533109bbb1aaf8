#include "member.h"

#include "base/log.h"

#include <stdio.h>

_Static_assert((int)CLUSTER_MAX_SERVERS <= FAILOVER_MAX_SERVERS, "the list must fit");

#define HANDOVER_DELAY_SECONDS 0.02

static struct member *member_of(const struct failover *hook)
{
    return container_of(hook, struct member, hook);
}

static struct server_status status_of(const struct cluster_server *server)
{
    return (struct server_status){server->address, server->version, cluster_role_name(server->role),
                                  server->lag};
}

static size_t list_servers(const struct failover *hook,
                           struct server_status servers[FAILOVER_MAX_SERVERS])
{
    const struct cluster_state *state = member_of(hook)->state;

    for (size_t i = 0; i < state->server_count; i++)
        servers[i] = status_of(&state->servers[i]);
    return state->server_count;
}

static struct failover_figures figures(const struct failover *hook)
{
    const struct cluster_state *state = member_of(hook)->state;
    bool is_loading = state->role == CLUSTER_LOADING || state->role == CLUSTER_FENCED;
    struct failover_figures figures = {
        .role = cluster_role_name(!hook->is_standby ? CLUSTER_ACTIVE
                                  : is_loading      ? CLUSTER_LOADING
                                                    : CLUSTER_STANDBY),
        .has_database = state->has_key && !state->problem[0],
        .takeovers = state->takeovers,
        .rollbacks = state->rollbacks,
    };

    for (size_t i = 0; i < state->server_count; i++) {
        figures.standbys += state->servers[i].role == CLUSTER_STANDBY;
        if (state->servers[i].is_self)
            figures.lag = state->servers[i].lag;
    }
    return figures;
}

/* A standby that has lost the database can still pass a put on. */
static const char *obstacle(const struct failover *hook)
{
    const struct member *member = member_of(hook);
    const char *problem = member->state->problem[0] ? member->state->problem : NULL;

    if (!member->uplink)
        return problem || !member->is_handing_over ? problem : "handing over";
    const char *cause = uplink_obstacle(member->uplink);
    return cause && problem ? problem : cause;
}

const char *member_successor(const struct member *member)
{
    const struct cluster_state *state = member->state;
    const struct cluster_server *best = NULL;

    for (size_t i = 0; i < state->server_count; i++) {
        const struct cluster_server *server = &state->servers[i];
        if (!server->is_self && cluster_has_successor(member->cluster, server->address) &&
            (!best || server->lag < best->lag))
            best = server;
    }
    return best ? best->address : NULL;
}

static void on_handover_timer(struct ev_loop *loop, ev_timer *timer, int events)
{
    container_of(timer, struct member, handover_timer)->is_handing_over = true;
}

static bool hand_over(struct failover *hook)
{
    struct member *member = member_of(hook);

    if (member->state->problem[0] || !member_successor(member))
        return false;
    if (!ev_is_active(&member->handover_timer))
        turn_set_timer(member->daemon->loop, &member->handover_timer, HANDOVER_DELAY_SECONDS);
    return true;
}

static bool set_draining(struct failover *hook, bool is_draining)
{
    struct member *member = member_of(hook);

    if (hook->is_standby) /* it may have no engine yet */
        return false;
    return cluster_set_draining(member->cluster, is_draining,
                                &member->daemon->engine->journal->appended);
}

void member_init(struct member *member)
{
    member->hook =
        (struct failover){figures, list_servers, obstacle, hand_over, set_draining, true};
    ev_init(&member->handover_timer, on_handover_timer);
}

static bool take_key(struct member *member)
{
    if (member->key && memcmp(member->secret, member->state->key, CLUSTER_KEY_SIZE) == 0)
        return true;
    uplink_aim(member->uplink, "", NULL);
    tls_key_free(member->key);
    memcpy(member->secret, member->state->key, CLUSTER_KEY_SIZE);
    member->key = tls_key_new((struct text){(const char *)member->secret, CLUSTER_KEY_SIZE});
    return member->key;
}

/* A socket on every address is reached at the one from which this server reaches the database. */
static bool publish_address(struct member *member)
{
    const char *route = member->state->local_host;
    char address[ADDRESS_TEXT_SIZE], host[ADDRESS_TEXT_SIZE];
    unsigned port;

    if (member->peer_sockets->count == 0 && !listen_on(member->peer_sockets, route, 0, false))
        return false;
    address_of_socket(member->peer_sockets->fds[0], address);
    if (address_split(address, host, &port) &&
        (strcmp(host, "0.0.0.0") == 0 || strcmp(host, "[::]") == 0))
        snprintf(address, sizeof address, strchr(route, ':') ? "[%.64s]:%u" : "%.64s:%u", route,
                 port);
    snprintf(member->address, sizeof member->address, "%s", address);
    cluster_set_address(member->cluster, member->address);

    bool is_local = address_split(address, host, &port) && listen_host_is_local(host);
    log_line("other servers reach this one at %s%s", address,
             is_local ? " (from this machine only: --peer-listen changes that)" : "");
    return true;
}

bool member_follow(struct member *member)
{
    static const enum cluster_hint hints[] = {
        [UPLINK_UNSURE] = CLUSTER_PEER_UNKNOWN,
        [UPLINK_GONE] = CLUSTER_PEER_GONE,
        [UPLINK_ANSWERING] = CLUSTER_PEER_REACHABLE,
    };
    const struct cluster_state *state = member->state;

    if (!state->has_key)
        return true;
    if (!take_key(member) || (!member->address[0] && !publish_address(member)))
        return false;

    /* The active server had this address before a restart, or is this one, about to be promoted. */
    bool is_own = strcmp(state->active, member->address) == 0;
    uplink_aim(member->uplink, is_own ? "" : state->active, member->key);
    cluster_hint(member->cluster, state->epoch,
                 hints[is_own ? UPLINK_GONE : uplink_evidence(member->uplink)]);
    return true;
}
