/* /healthz and /readyz. */
#pragma once

#include "protocol/service.h"

/* Why a put could not be taken now, or NULL if it could. */
const char *health_obstacle(const struct service *service);
