/* Relays a command's standard error through a pipe. It reads only when it can write, so that a log
 * that nobody reads stalls the command, and not the worker that must touch its job. */
#include "error_relay.h"

#include "../util/fail.h"
#include "../util/value.h"
#include "../util/wait.h"

#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <unistd.h>

struct pollfd error_relay_poll(const struct error_relay *relay)
{
    return relay->blocked ? (struct pollfd){STDERR_FILENO, POLLOUT, 0}
                          : (struct pollfd){relay->pipe, POLLIN, 0};
}

static void close_pipe(struct error_relay *relay)
{
    close(relay->pipe);
    relay->pipe = -1;
}

/* Reads once, and closes the pipe at its end. */
static void copy_some(struct error_relay *relay)
{
    char bytes[ERROR_TAIL_SIZE];
    ssize_t result = read(relay->pipe, bytes, sizeof bytes);

    if (result <= 0) {
        close_pipe(relay);
        return;
    }
    size_t count = (size_t)result, had = min(relay->total, ERROR_TAIL_SIZE);
    size_t kept = min(had, ERROR_TAIL_SIZE - count);
    memmove(relay->tail, relay->tail + had - kept, kept);
    memcpy(relay->tail + kept, bytes, count);
    relay->total += count;
    fwrite(bytes, 1, count, stderr);
}

void error_relay_step(struct error_relay *relay, short events)
{
    if (relay->blocked)
        relay->blocked = false;
    else if (!(events & POLLIN))
        close_pipe(relay);
    else if (!(relay->blocked = !descriptor_wait(STDERR_FILENO, POLLOUT, 0)))
        copy_some(relay);
}

static void *copy_to_end(void *argument)
{
    struct error_relay *relay = argument;

    while (relay->pipe >= 0)
        copy_some(relay);
    free(relay);
    return NULL;
}

void error_relay_finish(struct error_relay *relay)
{
    int waiting = 0;
    pthread_t thread;

    if (relay->pipe >= 0)
        ioctl(relay->pipe, FIONREAD, &waiting);
    for (size_t end = relay->total + (size_t)waiting; relay->pipe >= 0 && relay->total < end;)
        copy_some(relay);
    if (relay->pipe >= 0 && descriptor_wait(relay->pipe, POLLIN, 0))
        copy_some(relay);
    if (relay->pipe < 0)
        return;
    /* The command left a process in the background, which a closed pipe would kill. */
    struct error_relay *rest = allocated(malloc(sizeof *rest));
    *rest = *relay;
    relay->pipe = -1;
    if (pthread_create(&thread, NULL, copy_to_end, rest) == 0) {
        pthread_detach(thread);
    } else {
        close_pipe(rest);
        free(rest);
    }
}

struct text error_relay_tail(const struct error_relay *relay)
{
    struct text tail = text_trim((struct text){relay->tail, min(relay->total, ERROR_TAIL_SIZE)});

    if (relay->total <= ERROR_TAIL_SIZE)
        return tail;
    /* Start at a whole line or, failing that, a whole UTF-8 character. */
    if (memchr(tail.data, '\n', tail.length))
        text_take_until(&tail, '\n');
    while (tail.length > 0 && (tail.data[0] & 0xc0) == 0x80)
        tail = text_after(tail, 1);
    return text_trim(tail);
}
