/* Signals as a descriptor: a thread waits for them, and writes each one's number to a pipe. Unlike
 * a handler, it interrupts no other thread's calls. */
#include "system/process.h"

#include <errno.h>
#include <pthread.h>
#include <unistd.h>

static struct {
    sigset_t signals;
    pthread_t thread;
    int pipe;
} relay;

static void *run(void *argument)
{
    for (int signal; sigwait(&relay.signals, &signal) == 0;) {
        pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, NULL);
        if (write(relay.pipe, &signal, sizeof signal) < 0)
            break;
        pthread_setcancelstate(PTHREAD_CANCEL_ENABLE, NULL);
    }
    return NULL;
}

static void do_nothing(int signal)
{
}

int system_signals_open(const sigset_t *signals)
{
    int ends[2];

    /* The BSDs drop a signal that is ignored by default, even while it is blocked. */
    if (sigismember(signals, SIGWINCH))
        signal(SIGWINCH, do_nothing);
    if (!system_pipe(ends))
        return -1;
    relay.signals = *signals;
    relay.pipe = ends[1];
    int error = pthread_create(&relay.thread, NULL, run, NULL);
    if (!error)
        return ends[0];
    close(ends[0]);
    close(ends[1]);
    errno = error;
    return -1;
}

int system_signals_take(int fd)
{
    int signal;
    return read(fd, &signal, sizeof signal) == sizeof signal ? signal : 0;
}

void system_signals_close(int fd)
{
    pthread_cancel(relay.thread);
    pthread_join(relay.thread, NULL);
    close(relay.pipe);
    for (int signal; (signal = system_signals_take(fd));)
        kill(getpid(), signal);
    close(fd);
}
