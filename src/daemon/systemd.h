/* systemd's socket activation and readiness notification. */
#pragma once

#include "net/listen.h"

/* Adds the sockets that were passed in, if any; those named "tls" are for TLS. Logs the cause of a
 * failure. */
bool systemd_take_sockets(struct listen_set *sockets);

/* Sends a state such as "READY=1", if anything listens for those. */
void systemd_notify(const char *state);
