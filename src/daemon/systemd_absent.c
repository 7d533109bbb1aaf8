/* Linked in place of systemd.c when libsystemd is not there. */
#include "base/log.h"
#include "base/number.h"
#include "systemd.h"

#include <stdlib.h>
#include <unistd.h>

#define REMEDY "install libsystemd-dev and build again"

bool systemd_take_sockets(struct listen_set *sockets)
{
    const char *recipient = getenv("LISTEN_PID");
    uint64_t pid;

    if (!recipient || !number_parse(text_of(recipient), INT32_MAX, &pid) || (pid_t)pid != getpid())
        return true;
    log_line("this build cannot take sockets from systemd: " REMEDY);
    return false;
}

void systemd_notify(const char *state)
{
    if (getenv("NOTIFY_SOCKET"))
        log_line("this build cannot tell systemd %s: " REMEDY, state);
}
