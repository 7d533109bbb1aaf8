/* This server as a member of the cluster: what it tells the others and its operators. failover.c
 * has the changes of its role. */
#pragma once

#include "daemon.h"
#include "postgres/cluster.h"

struct member {
    struct failover hook;
    struct daemon *daemon;
    struct cluster *cluster;
    const struct cluster_state *state;

    struct listen_set *peer_sockets;
    char address[CLUSTER_ADDRESS_SIZE]; /* where the others call; "" until that is known */
    struct tls_key *key;                /* NULL until the database has given it */
    unsigned char secret[CLUSTER_KEY_SIZE];

    struct uplink *uplink;   /* NULL while it is active */
    ev_timer handover_timer; /* ends the loop, once the `handover` command has had its reply */
    bool is_handing_over;
};

/* Sets up `hook`, once the fields before `address` are filled in. */
void member_init(struct member *member);

/* For each turn as a standby: takes the key, publishes the address, aims the uplink at the active
 * server, and tells the cluster what that link shows. Logs the cause of a failure. */
bool member_follow(struct member *member);

/* The address of the standby that is best placed to take over, or NULL if none is ready. */
const char *member_successor(const struct member *member);
