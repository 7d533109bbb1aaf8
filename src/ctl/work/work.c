/* Starts the workers, and passes signals on to them. */
#include "../commands/commands.h"
#include "../util/fail.h"
#include "../util/wait.h"
#include "base/log.h"
#include "worker.h"

#include <errno.h>
#include <pthread.h>
#include <stdlib.h>
#include <sys/eventfd.h>
#include <unistd.h>

enum { PARALLEL_MAX = 256 };

struct shift {
    struct pool pool;
    atomic_int working;
    int over; /* an eventfd, readable once nobody works */
};

static int opened(int fd)
{
    if (fd < 0)
        fail("cannot start work: %s", error_text(errno));
    return fd;
}

static void *run_thread(void *argument)
{
    struct shift *shift = argument;

    worker_run(&shift->pool);
    if (--shift->working == 0)
        eventfd_write(shift->over, 1);
    return NULL;
}

/* Returns a descriptor for the signals that ask to stop. */
static int take_over_signals(void)
{
    sigset_t blocked;

    /* A log that nobody reads any more is no reason to drop the jobs in hand. */
    sigemptyset(&blocked);
    sigaddset(&blocked, SIGPIPE);
    sigprocmask(SIG_BLOCK, &blocked, NULL);
    /* If it were inherited as ignored, children would leave no status. */
    signal(SIGCHLD, SIG_DFL);
    return signals_catch((int[]){STOP_SIGNALS, 0});
}

static void wait_for_end(struct shift *shift, int signals)
{
    while (!descriptor_wait_unless(shift->over, POLLIN, NEVER, signals)) {
        int signal = signals_take(signals);
        bool again = atomic_exchange(&shift->pool.stopping, true);
        /* A terminal that closes sends SIGHUP twice, which is nobody insisting. */
        if (again && signal != SIGHUP)
            eventfd_write(shift->pool.interrupted, 1);
        else if (signal == SIGINT)
            log_line("finishing the current jobs; interrupt again to end them");
    }
}

int command_work(struct ctl *ctl, char **operands)
{
    int count = (int)option_number(&ctl->options, OPTION_PARALLEL, 1, PARALLEL_MAX, 1);
    struct shift shift = {
        .pool = {.endpoint = &ctl->endpoint,
                 .tube = argument_tube(operands[0]),
                 .argv = operands + 1,
                 .retry_delay = option_duration(&ctl->options, OPTION_RETRY_DELAY, 10 * SECOND),
                 .until_empty = ctl_given(ctl, OPTION_UNTIL_EMPTY),
                 .interrupted = opened(eventfd(0, EFD_CLOEXEC))},
        .working = count,
        .over = opened(eventfd(0, EFD_CLOEXEC)),
    };
    int signals = take_over_signals();
    pthread_t threads[PARALLEL_MAX];

    for (int i = 0; i < count; i++) {
        int error = pthread_create(&threads[i], NULL, run_thread, &shift);
        if (error)
            fail("cannot start work: %s", error_text(error));
    }
    wait_for_end(&shift, signals);
    for (int i = 0; i < count; i++)
        pthread_join(threads[i], NULL);
    close(signals);
    close(shift.over);
    close(shift.pool.interrupted);
    return shift.pool.status;
}
