/* As much of kqueue as src/system/posix uses, over epoll, so that the POSIX side runs on Linux. */
#pragma once

#include <assert.h>
#include <stdint.h>
#include <sys/epoll.h>
#include <time.h>

enum { EVFILT_READ = -1, NOTE_LOWAT = 1 };
enum { EV_ADD = 0x1, EV_DELETE = 0x2, EV_CLEAR = 0x20, EV_EOF = 0x8000 };

struct kevent {
    uintptr_t ident;
    short filter;
    unsigned short flags;
    unsigned fflags;
    intptr_t data;
    void *udata;
};

#define EV_SET(event, ...) (*(event) = (struct kevent){__VA_ARGS__})

static inline int kqueue(void)
{
    return epoll_create1(EPOLL_CLOEXEC);
}

/* Either makes one change, or takes events without waiting. A socket is in one queue at most. */
static inline int kevent(int queue, const struct kevent *change, int change_count,
                         struct kevent *events, int room, const struct timespec *timeout)
{
    static void *udata[1 << 20];
    struct epoll_event event;
    int count = 0;

    if (change_count > 0) {
        assert(change_count == 1 && change->filter == EVFILT_READ && change->ident < 1 << 20);
        event = (struct epoll_event){EPOLLRDHUP | EPOLLET, {.fd = (int)change->ident}};
        udata[change->ident] = change->udata;
        return epoll_ctl(queue, change->flags & EV_ADD ? EPOLL_CTL_ADD : EPOLL_CTL_DEL,
                         event.data.fd, &event);
    }
    assert(timeout && timeout->tv_sec == 0 && timeout->tv_nsec == 0);
    for (; count < room && epoll_wait(queue, &event, 1, 0) == 1; count++)
        EV_SET(&events[count], event.data.fd, EVFILT_READ, EV_EOF, .udata = udata[event.data.fd]);
    return count;
}
