#include "hangups.h"

#include "base/list.h"
#include "system/sockets.h"

#include <unistd.h>

static void on_readable(struct ev_loop *loop, ev_io *watcher, int events)
{
    container_of(watcher, struct hangups, watcher)->has_news = true;
}

void hangups_report(struct hangups *hangups, void (*report)(void *owner))
{
    hangups->has_news = false;
    system_hangups_report(hangups->watcher.fd, report);
}

bool hangups_start(struct hangups *hangups, struct ev_loop *loop)
{
    int fd = system_hangups_open();
    if (fd < 0)
        return false;
    ev_io_init(&hangups->watcher, on_readable, fd, EV_READ);
    ev_io_start(loop, &hangups->watcher);
    return true;
}

void hangups_stop(struct hangups *hangups, struct ev_loop *loop)
{
    ev_io_stop(loop, &hangups->watcher);
    close(hangups->watcher.fd);
}

bool hangups_add(struct hangups *hangups, int fd, void *owner)
{
    return system_hangups_add(hangups->watcher.fd, fd, owner);
}

void hangups_remove(struct hangups *hangups, int fd)
{
    system_hangups_remove(hangups->watcher.fd, fd);
}
