/* What all sessions share: the engine, settings, counters, and the memory that is in transit. */
#pragma once

#include "engine/engine.h"
#include "protocol/command.h"
#include "protocol/failover.h"

/* What `stats` says about the process. The strings are borrowed. */
struct process_facts {
    uint64_t pid;
    const char *id, *build_version, *hostname, *os, *platform;
    uint64_t log_file_size;
    uint64_t max_connections;
    void (*read_cpu_time)(nanos *user, nanos *system); /* may be NULL */
};

enum log_kind {
    LOG_TRACE,  /* a command or a reply */
    LOG_NOTICE, /* something that an operator may need to know later */
};

/* The protocol does no I/O, so it logs through this. `message` is printable ASCII. */
struct service_log {
    void (*write)(struct service_log *log, const struct session *session, enum log_kind kind,
                  const char *message);
};

struct service {
    struct engine *engine;
    uint32_t max_job_size;
    bool draining;
    bool traces;               /* logs every command and reply; needs `log` */
    struct service_log *log;   /* NULL logs nothing */
    struct failover *failover; /* NULL for a server on its own */
    uint64_t work_per_feed;    /* what one session may do before the others have had their turn */
    struct process_facts facts;
    nanos started;

    /* Memory in the connections' buffers. Sessions count their output, and hosts add the rest. */
    size_t buffered;
    /* The one session whose reply may outgrow the buffers' budget, and is not counted; or NULL. */
    struct session *long_reply;
    struct list bodies; /* that are arriving, the one that has been silent longest first */
    size_t body_bytes;  /* the memory that they hold */

    struct radix connections; /* the sessions that are connections, by id */
    uint64_t connection_count, total_connections, refused_connections;
    uint64_t command_counts[COMMAND_COUNT];
};

enum { SERVICE_DEFAULT_MAX_JOB_SIZE = 65535 };

/* Takes over the engine's events. There is nothing to free once every session is closed. */
void service_init(struct service *service, struct engine *engine);

static inline bool service_is_standby(const struct service *service)
{
    return service->failover && service->failover->is_standby;
}

/* With failover, it is stored, and holds for every server. False if it cannot be stored. */
bool service_set_draining(struct service *service, bool is_draining);

/* In seconds. */
static inline uint32_t service_uptime(const struct service *service)
{
    return (uint32_t)((service->engine->now - service->started) / SECOND);
}

/* What `buffered` may reach. It comes on top of the memory limit. */
static inline size_t service_buffer_budget(const struct service *service)
{
    return memory_buffer_budget(service->engine->memory);
}

/* From half of the budget on, connections are read and answered in small pieces. */
static inline bool service_is_short_of_buffers(const struct service *service)
{
    return service->buffered > service_buffer_budget(service) / 2;
}

/* Whether long replies must wait for the one that is under way. Once the budget is used up they
 * wait no more, and are refused. */
static inline bool service_holds_up_long_replies(const struct service *service)
{
    return service->long_reply && service_is_short_of_buffers(service) &&
           service->buffered <= service_buffer_budget(service);
}

/* Whether memory would allow a put of an allowed size now. */
bool service_has_memory(const struct service *service);

enum put_obstacle {
    OBSTACLE_NONE,
    OBSTACLE_DRAINING,
    OBSTACLE_MEMORY,
    OBSTACLE_SLOW_DISK, /* the put would wait, and in the end be refused */
    OBSTACLE_DISK,
};

/* What would stop a put of an allowed size now, in a tube without limits. Changes nothing. */
enum put_obstacle service_put_obstacle(const struct service *service);
/* The same in words, with what failover knows besides; NULL if there is nothing. */
const char *service_obstacle_text(const struct service *service);
