#include "systemd.h"

#include "base/log.h"

#include <stdlib.h>
#include <string.h>
#include <systemd/sd-daemon.h>

bool systemd_take_sockets(struct listen_set *sockets)
{
    char **names = NULL;
    int count = sd_listen_fds_with_names(true, &names);
    bool ok = count >= 0;

    if (!ok)
        log_line("cannot take the sockets from systemd: %s", strerror(-count));
    for (int i = 0; i < count; i++) {
        ok = ok && listen_adopt(sockets, SD_LISTEN_FDS_START + i, strcmp(names[i], "tls") == 0);
        free(names[i]);
    }
    free(names);
    return ok;
}

void systemd_notify(const char *state)
{
    sd_notify(false, state);
}
