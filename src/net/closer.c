#include "closer.h"

#include <unistd.h>

enum { CLOSES_PER_TURN = 128 };

void closer_close(struct closer *closer, int fd)
{
    if (closer->closed_in_turn++ >= CLOSES_PER_TURN && buffer_reserve(&closer->waiting, sizeof fd))
        buffer_add(&closer->waiting, &fd, sizeof fd);
    else
        close(fd);
}

static void close_next(struct closer *closer)
{
    close(*(const int *)buffer_text(&closer->waiting).data);
    buffer_consume(&closer->waiting, sizeof(int));
    if (!closer_is_behind(closer))
        buffer_free(&closer->waiting);
}

void closer_begin_turn(struct closer *closer)
{
    closer->closed_in_turn = 0;
    for (; closer_is_behind(closer) && closer->closed_in_turn < CLOSES_PER_TURN;
         closer->closed_in_turn++)
        close_next(closer);
}

void closer_finish(struct closer *closer)
{
    while (closer_is_behind(closer))
        close_next(closer);
}
