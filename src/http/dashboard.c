#include "base/log.h"
#include "dashboard_state.h"

#include <stdlib.h>

struct dashboard *dashboard_start(struct ev_loop *loop, struct service *service)
{
    struct dashboard *dashboard = calloc(1, sizeof *dashboard);
    if (dashboard)
        history_start(&dashboard->history, loop, service);
    else
        log_line("cannot start the dashboard: out of memory");
    return dashboard;
}

void dashboard_stop(struct dashboard *dashboard)
{
    if (dashboard)
        history_stop(&dashboard->history);
    free(dashboard);
}
