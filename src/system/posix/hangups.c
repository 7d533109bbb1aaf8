/* POSIX has no way to see a hang-up behind unread data, so this takes kqueue. */
#include "system/sockets.h"

#include <limits.h>
#include <sys/event.h>
#include <time.h>
#include <unistd.h>

enum { BATCH = 64 };

bool system_has_hung_up(int fd)
{
    struct kevent event;
    int set = system_hangups_open();

    if (set < 0)
        return false;
    bool has_hung_up = system_hangups_add(set, fd, NULL) &&
                       kevent(set, NULL, 0, &event, 1, &(struct timespec){0}) == 1 &&
                       (event.flags & EV_EOF);
    close(set);
    return has_hung_up;
}

/* A child never inherits a kqueue. */
int system_hangups_open(void)
{
    return kqueue();
}

/* The high mark keeps mere data from counting. macOS lowers it to the size of the socket's buffer,
 * so a full one is an event too. */
bool system_hangups_add(int set, int fd, void *owner)
{
    struct kevent change;

    EV_SET(&change, fd, EVFILT_READ, EV_ADD | EV_CLEAR, NOTE_LOWAT, INT_MAX, owner);
    return kevent(set, &change, 1, NULL, 0, NULL) == 0;
}

void system_hangups_remove(int set, int fd)
{
    struct kevent change;

    EV_SET(&change, fd, EVFILT_READ, EV_DELETE, 0, 0, NULL);
    kevent(set, &change, 1, NULL, 0, NULL);
}

void system_hangups_report(int set, void (*report)(void *owner))
{
    struct kevent events[BATCH];
    int count;

    do {
        count = kevent(set, NULL, 0, events, BATCH, &(struct timespec){0});
        for (int i = 0; i < count; i++) {
            if (events[i].flags & EV_EOF) {
                system_hangups_remove(set, (int)events[i].ident);
                report(events[i].udata);
            }
        }
    } while (count == BATCH);
}
