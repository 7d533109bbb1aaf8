#include "hangups.h"

#include "base/list.h"

#include <sys/epoll.h>
#include <unistd.h>

enum { BATCH = 64 };

static void on_readable(struct ev_loop *loop, ev_io *watcher, int events)
{
    container_of(watcher, struct hangups, watcher)->has_news = true;
}

void hangups_report(struct hangups *hangups, void (*report)(void *owner))
{
    struct epoll_event ready[BATCH];
    int count;

    hangups->has_news = false;
    do {
        count = epoll_wait(hangups->watcher.fd, ready, BATCH, 0);
        for (int i = 0; i < count; i++)
            report(ready[i].data.ptr);
    } while (count == BATCH);
}

bool hangups_start(struct hangups *hangups, struct ev_loop *loop)
{
    int fd = epoll_create1(EPOLL_CLOEXEC);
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
    struct epoll_event event = {.events = EPOLLRDHUP | EPOLLONESHOT, .data.ptr = owner};
    return epoll_ctl(hangups->watcher.fd, EPOLL_CTL_ADD, fd, &event) == 0;
}

void hangups_remove(struct hangups *hangups, int fd)
{
    epoll_ctl(hangups->watcher.fd, EPOLL_CTL_DEL, fd, NULL);
}
