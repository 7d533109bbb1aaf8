/* Keeps this server on the list of servers, and reads that list and the database's clock. */
#include "parts.h"

#include <stdio.h>

#define REPORT_INTERVAL (250 * MILLISECOND)
#define LISTED_FOR (10 * SECOND)
/* A server that has been silent for longer is not handed the queue, nor are rows kept for it. */
#define RELIED_ON_FOR (2 * SECOND)

/* The first reading of the clock that is this exact will do, or else the best of so many. */
#define CLOCK_ERROR_LIMIT (50 * MILLISECOND)
enum { CLOCK_SAMPLE_LIMIT = 8 };
/* How far two clocks may run apart between readings. */
#define CLOCK_WANDER (100 * MICROSECOND)

static nanos distance(nanos a, nanos b)
{
    return min(a - b, b - a);
}

/* A reading puts the offset within half its round trip. The most exact one is kept, unless a later
 * one contradicts it, which means that a clock has been set. */
static void read_clock(struct roster *roster, const struct report_request *report)
{
    nanos error = (report->answered_at - report->asked_at) / 2;
    nanos offset = report->clock - report->asked_at - error;

    roster->clock_error += CLOCK_WANDER;
    if (roster->clock_samples++ == 0 || error <= roster->clock_error ||
        distance(offset, roster->clock_offset) > error + roster->clock_error) {
        roster->clock_offset = offset;
        roster->clock_error = error;
    }
}

bool roster_knows_clock(const struct roster *roster)
{
    return roster->clock_samples >= CLOCK_SAMPLE_LIMIT ||
           (roster->clock_samples > 0 && roster->clock_error <= CLOCK_ERROR_LIMIT);
}

nanos roster_clock_drift(const struct cluster *cluster, nanos skew)
{
    const struct roster *roster = &cluster->roster;
    return saturating_sub(distance(cluster->log.clock_offset, roster->clock_offset + skew),
                          roster->clock_error);
}

static struct member self(const struct cluster *cluster)
{
    static const enum cluster_role listed_roles[] = {
        [CLUSTER_LOADING] = CLUSTER_LOADING,     [CLUSTER_STANDBY] = CLUSTER_STANDBY,
        [CLUSTER_TAKING_OVER] = CLUSTER_STANDBY, [CLUSTER_PROMOTED] = CLUSTER_ACTIVE,
        [CLUSTER_ACTIVE] = CLUSTER_ACTIVE,       [CLUSTER_HANDING_OVER] = CLUSTER_ACTIVE,
        [CLUSTER_FENCED] = CLUSTER_LOADING,
    };
    bool is_reading = cluster->state.role != CLUSTER_FENCED && cluster->last.position > 0;
    struct member member = {
        .id = cluster->setup.id,
        .position = is_reading ? row_end(&cluster->last) : 0,
        .server = {.role = listed_roles[cluster->state.role],
                   .lag = cluster->follower.lag,
                   .is_self = true},
    };
    memcpy(member.server.address, cluster->address, sizeof cluster->address);
    snprintf(member.server.version, sizeof member.server.version, "%s", cluster->setup.version);
    return member;
}

/* Brings the state's list and its active server up to date. */
static void publish(struct cluster *cluster)
{
    struct cluster_state *state = &cluster->state;
    const struct roster *roster = &cluster->roster;
    uint64_t active = cluster->head.successor == 0 ? cluster->head.writer : 0;

    state->server_count = 0;
    for (size_t i = 0; i < roster->member_count; i++) {
        struct member member = roster->members[i];
        const char *address = member.server.address;
        if (member.id == active && strcmp(address, cluster->address) != 0)
            memcpy(state->active, address, sizeof state->active);

        if (member.id == cluster->setup.id)
            member = self(cluster);
        else if (member.id == active)
            member.server.role = CLUSTER_ACTIVE;
        else if (member.server.role == CLUSTER_ACTIVE)
            member.server.role = CLUSTER_LOADING; /* it has been replaced, and will reload */

        bool is_replaced = i > 0 && strcmp(roster->members[i - 1].server.address, address) == 0;
        if (!is_replaced && member.server.silence < LISTED_FOR)
            state->servers[state->server_count++] = member.server;
    }
    if (active == cluster->setup.id && self(cluster).server.role == CLUSTER_ACTIVE)
        memcpy(state->active, cluster->address, sizeof state->active);
}

void roster_see_head(struct cluster *cluster, const struct row *head)
{
    bool is_news = head->epoch != cluster->state.epoch || head->writer != cluster->head.writer ||
                   head->successor != cluster->head.successor;

    cluster->has_gone_back &= head->checksum == cluster->head.checksum;
    cluster->head = *head;
    cluster->highest_epoch = max(cluster->highest_epoch, head->epoch);
    if (!is_news)
        return;
    cluster->state.epoch = head->epoch;
    cluster->state.active[0] = '\0';
    cluster->hint = CLUSTER_PEER_UNKNOWN;
    cluster->roster.report_at = 0;
    publish(cluster);
}

void roster_set_role(struct cluster *cluster, enum cluster_role role)
{
    if (role == cluster->state.role)
        return;
    if (role == CLUSTER_FENCED && cluster->head.writer == cluster->setup.id)
        cluster->state.active[0] = '\0';
    cluster->state.role = role;
    cluster->roster.report_at = 0;
    publish(cluster);
}

bool roster_ask(struct cluster *cluster, struct request *request)
{
    if (cluster->log.now < cluster->roster.report_at)
        return false;
    cluster->roster.report_at = cluster->log.now + REPORT_INTERVAL;
    request->kind = REQUEST_REPORT;
    request->report.self = self(cluster);
    memcpy(request->report.key, cluster->state.has_key ? cluster->state.key : cluster->setup.key,
           CLUSTER_KEY_SIZE);
    return true;
}

void roster_ask_to_leave(const struct cluster *cluster, struct request *request)
{
    request->kind = REQUEST_REPORT;
    request->report.self = self(cluster);
    request->report.self.server.role = CLUSTER_FENCED;
}

void roster_take(struct cluster *cluster, const struct report_request *report)
{
    struct roster *roster = &cluster->roster;
    struct cluster_state *state = &cluster->state;

    state->has_key = true;
    memcpy(state->key, report->key, sizeof state->key);
    memcpy(state->local_host, report->local_host, sizeof state->local_host);
    read_clock(roster, report);

    roster->answered_at = cluster->log.now;
    roster->is_listed = report->self.server.address[0] != '\0';
    roster->member_count = report->member_count;
    memcpy(roster->members, report->members, report->member_count * sizeof *report->members);
    publish(cluster);
}

bool roster_is_following(const struct cluster *cluster, const struct member *member)
{
    return member->id != cluster->setup.id && member->server.role != CLUSTER_ACTIVE &&
           member->server.silence + elapsed(cluster->roster.answered_at, cluster->log.now) <
               RELIED_ON_FOR;
}

const struct member *roster_find_successor(const struct cluster *cluster, const char *address)
{
    const struct member *found = NULL;
    for (size_t i = 0; i < cluster->roster.member_count; i++) {
        const struct member *member = &cluster->roster.members[i];
        if (roster_is_following(cluster, member) && member->server.role == CLUSTER_STANDBY &&
            (!address || strcmp(member->server.address, address) == 0) &&
            (!found || member->server.silence < found->server.silence))
            found = member;
    }
    return found;
}
