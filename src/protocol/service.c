#include "protocol/service.h"

#include "body.h"
#include "events.h"

void service_init(struct service *service, struct engine *engine)
{
    engine->events = &session_events;
    *service = (struct service){
        .engine = engine,
        .max_job_size = SERVICE_DEFAULT_MAX_JOB_SIZE,
        .work_per_feed = 2 * ENGINE_SLICE,
        .facts = {.id = "", .build_version = "", .hostname = "", .os = "", .platform = ""},
        .started = engine->now,
    };
    list_init(&service->bodies);
}

/* Big puts are refused first, and so is one that makes its tube's heap grow. A size that would
 * hardly fit in an empty server does not count. */
bool service_has_memory(const struct service *service)
{
    struct memory *memory = service->engine->memory;
    size_t wanted = max((size_t)service->max_job_size + ENGINE_HEADROOM, memory->last_refused);

    wanted = saturating_sub(min(wanted, memory->limit / 2), body_reclaimable(service));
    return wanted == 0 || memory_has_room(memory, wanted);
}

enum put_obstacle service_put_obstacle(const struct service *service)
{
    const struct journal *journal = service->engine->journal;

    if (service->draining)
        return OBSTACLE_DRAINING;
    if (!service_has_memory(service))
        return OBSTACLE_MEMORY;
    if (journal && journal->congested)
        return OBSTACLE_SLOW_DISK;
    if (journal && !journal->would_take_put(journal, (uint32_t)service->max_job_size))
        return OBSTACLE_DISK;
    return OBSTACLE_NONE;
}

const char *service_obstacle_text(const struct service *service)
{
    static const char *const words[] = {
        [OBSTACLE_NONE] = NULL,
        [OBSTACLE_DRAINING] = "draining",
        [OBSTACLE_MEMORY] = "out of memory",
        [OBSTACLE_SLOW_DISK] = "the disk is not keeping up",
        [OBSTACLE_DISK] = "the log cannot be written",
    };
    const struct failover *failover = service->failover;
    const char *obstacle = failover ? failover->obstacle(failover) : NULL;

    if (obstacle || service_is_standby(service))
        return obstacle;
    enum put_obstacle cause = service_put_obstacle(service);
    return failover && cause >= OBSTACLE_SLOW_DISK ? "the database is not keeping up"
                                                   : words[cause];
}

bool service_set_draining(struct service *service, bool is_draining)
{
    if (service->failover && !service->failover->set_draining(service->failover, is_draining))
        return false;
    service->draining = is_draining;
    return true;
}
