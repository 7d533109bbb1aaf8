/* /healthz and /readyz. */
#include "routes.h"

void serve_health(struct exchange *exchange)
{
    exchange_answer(exchange, MHD_HTTP_OK, "ok");
}

void serve_readiness(struct exchange *exchange)
{
    const char *obstacle = service_obstacle_text(exchange->http->service);
    exchange_answer(exchange, obstacle ? MHD_HTTP_SERVICE_UNAVAILABLE : MHD_HTTP_OK,
                    obstacle ? obstacle : "ok");
}
