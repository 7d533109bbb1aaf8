/* What commands, metrics and health checks can ask about the servers that share a queue. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum { FAILOVER_MAX_SERVERS = 32 };

/* The strings are valid until the next turn of the loop. */
struct server_status {
    const char *address, *version;
    const char *role; /* "active", "standby" or "loading" */
    uint64_t lag;     /* bytes of the log that it has yet to apply */
};

/* As this server sees them. */
struct failover_figures {
    const char *role;
    uint64_t lag;
    bool has_database;
    uint64_t standbys; /* that could take over */
    uint64_t takeovers, rollbacks;
};

struct failover {
    struct failover_figures (*figures)(const struct failover *failover);
    /* Fills the array, this server included, and returns how many there are. */
    size_t (*list_servers)(const struct failover *failover,
                           struct server_status servers[FAILOVER_MAX_SERVERS]);
    /* Why a put cannot be committed through this server now, or NULL. */
    const char *(*obstacle)(const struct failover *failover);
    /* Asks that another server take over soon. False if none is ready to. */
    bool (*hand_over)(struct failover *failover);
    /* Appends the change to the journal. False if this server no longer writes. */
    bool (*set_draining)(struct failover *failover, bool is_draining);

    bool is_standby; /* the service's engine is not the queue, and its clients are relayed */
};
