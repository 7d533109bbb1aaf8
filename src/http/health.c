#include "health.h"

#include "routes.h"

/* The log makes room for what it is asked about, so it is not asked about a giant. */
enum { LARGEST_DISK_PROBE = 1 << 20 };

/* Big puts are refused first, and so is one that makes its tube's heap grow. A size that would
 * hardly fit in an empty server does not count. */
static bool has_memory(const struct service *service)
{
    struct memory *memory = service->engine->memory;
    size_t wanted = (size_t)service->max_job_size + ENGINE_HEADROOM;

    if (memory->last_refused > wanted)
        wanted = memory->last_refused;
    return memory_has_room(memory, min(wanted, memory->limit / 4));
}

static bool has_disk(const struct service *service)
{
    struct journal *journal = service->engine->journal;
    struct job probe = {
        .tube = service->engine->default_tube,
        .size = (uint32_t)min(service->max_job_size, LARGEST_DISK_PROBE),
    };
    return journal->has_room(journal, &probe);
}

const char *health_obstacle(struct service *service)
{
    const struct journal *journal = service->engine->journal;

    if (service->draining)
        return "draining";
    if (!has_memory(service))
        return "out of memory";
    if (journal && journal->congested)
        return "the disk is not keeping up";
    if (journal && !has_disk(service))
        return "the log cannot be written";
    return NULL;
}

void serve_health(struct exchange *exchange)
{
    exchange_answer(exchange, MHD_HTTP_OK, "ok");
}

void serve_readiness(struct exchange *exchange)
{
    const char *obstacle = health_obstacle(exchange->http->service);
    exchange_answer(exchange, obstacle ? MHD_HTTP_SERVICE_UNAVAILABLE : MHD_HTTP_OK,
                    obstacle ? obstacle : "ok");
}
