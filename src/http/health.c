#include "health.h"

#include "routes.h"

const char *health_obstacle(const struct service *service)
{
    static const char *const words[] = {
        [OBSTACLE_NONE] = NULL,
        [OBSTACLE_DRAINING] = "draining",
        [OBSTACLE_MEMORY] = "out of memory",
        [OBSTACLE_SLOW_DISK] = "the disk is not keeping up",
        [OBSTACLE_DISK] = "the log cannot be written",
    };
    return words[service_put_obstacle(service)];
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
