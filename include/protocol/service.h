/* What all sessions share. */
#pragma once

#include "engine/engine.h"
#include "protocol/command.h"

/* What `stats` says about the process. The strings are borrowed. */
struct process_facts {
    uint64_t pid;
    const char *id, *build_version, *hostname, *os, *platform;
    uint64_t log_file_size;
    uint64_t max_connections;
    void (*read_cpu_time)(nanos *user, nanos *system); /* may be NULL */
};

struct service {
    struct engine *engine;
    uint32_t max_job_size;
    bool draining;
    uint64_t work_per_feed; /* what one session may do before the others have had their turn */
    struct process_facts facts;
    nanos started;

    struct radix connections; /* the sessions that are connections, by id */
    uint64_t connection_count, total_connections, refused_connections;
    uint64_t command_counts[COMMAND_COUNT];
};

enum { SERVICE_DEFAULT_MAX_JOB_SIZE = 65535 };

/* Takes over the engine's events. There is nothing to free once every session is closed. */
void service_init(struct service *service, struct engine *engine);

/* In seconds. */
static inline uint32_t service_uptime(const struct service *service)
{
    return (uint32_t)((service->engine->now - service->started) / SECOND);
}
