/* What the server remembers for the dashboard, whichever of its sockets a page asks. */
#pragma once

#include "protocol/service.h"

#include <ev.h>

/* NULL, having logged the cause, if memory ran out. */
struct dashboard *dashboard_start(struct ev_loop *loop, struct service *service);
/* Takes NULL too. The HTTP servers that were given it must have stopped. */
void dashboard_stop(struct dashboard *dashboard);
