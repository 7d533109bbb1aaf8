/* The work command: starts the pool of workers, and passes signals on to them. */
#include "../commands/commands.h"
#include "../util/fail.h"
#include "../util/wait.h"
#include "base/log.h"
#include "child.h"
#include "worker.h"

#include <errno.h>
#include <pthread.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <unistd.h>

#define DEFAULT_KILL_AFTER (5 * SECOND)

enum { STACK_SIZE = 1 << 20 }; /* musl and macOS give a thread less */

struct threads {
    struct pool pool;
    atomic_size_t started, running;
    int done[2];      /* a pipe, readable once all have ended */
    int interrupt[2]; /* the pipe that the pool reads as `interrupted` */
};

static void make_readable(const int ends[2])
{
    if (!descriptor_wait(ends[0], POLLIN, 0) && write(ends[1], "", 1) < 0)
        fail("cannot wake the workers: %s", error_text(errno));
}

static void *run_thread(void *argument)
{
    struct threads *threads = argument;

    worker_run(&threads->pool, threads->started++);
    if (--threads->running == 0)
        make_readable(threads->done);
    return NULL;
}

static void start_threads(struct threads *threads, pthread_t *ids)
{
    pthread_attr_t attributes;

    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, STACK_SIZE);
    for (size_t i = 0; i < threads->pool.size; i++) {
        int error = pthread_create(&ids[i], &attributes, run_thread, threads);
        if (error)
            fail("cannot start work: %s", error_text(error));
    }
    pthread_attr_destroy(&attributes);
}

/* A worker needs up to six descriptors, so a full pool is past the usual soft limit. */
static void raise_descriptor_limit(size_t workers)
{
    struct rlimit limit;
    rlim_t needed = 6 * workers + 64;

    if (getrlimit(RLIMIT_NOFILE, &limit) == 0 && limit.rlim_cur < needed) {
        limit.rlim_cur = min(needed, limit.rlim_max);
        setrlimit(RLIMIT_NOFILE, &limit);
    }
}

/* Returns a descriptor for the signals that ask to stop. */
static int take_over_signals(void)
{
    sigset_t blocked;

    /* A log that nobody reads any more is no reason to drop the jobs in hand. */
    sigemptyset(&blocked);
    sigaddset(&blocked, SIGPIPE);
    sigprocmask(SIG_BLOCK, &blocked, NULL);
    /* If SIGCHLD were inherited as ignored, waitpid could not get the children's exit status. */
    signal(SIGCHLD, SIG_DFL);
    return signals_catch((int[]){STOP_SIGNALS, 0});
}

static void wait_for_end(struct threads *threads, int signals)
{
    while (!descriptor_wait_unless(threads->done[0], POLLIN, NEVER, signals)) {
        int signal = system_signals_take(signals);
        bool again = atomic_exchange(&threads->pool.stopping, true);
        /* A terminal that closes sends SIGHUP twice, which does not count as a second request. */
        if (again && signal != SIGHUP)
            make_readable(threads->interrupt);
        else if (signal == SIGINT)
            log_line("finishing the current jobs; interrupt again to end them");
    }
}

/* The tubes are the operands before `--` or, if there are none, the first one. */
static void split_operands(struct pool *pool, const struct options *options, char **operands)
{
    pool->tubes = operands;
    pool->argv = options->after_dashes && options->after_dashes > operands ? options->after_dashes
                                                                           : operands + 1;
    pool->tube_count = (size_t)(pool->argv - operands);
    if (!pool->argv[0])
        fail_usage("work needs a command after the --");
    for (size_t i = 0; i < pool->tube_count; i++)
        argument_tube(operands[i]);
}

int command_work(struct ctl *ctl, char **operands)
{
    const struct options *options = &ctl->options;
    size_t count = option_number(options, OPTION_PARALLEL, 1, POOL_SIZE_MAX, 1);
    char program[PATH_MAX];
    struct threads threads = {
        .pool = {.endpoint = &ctl->endpoint,
                 .size = count,
                 .program = program,
                 .retry_delay = option_duration(options, OPTION_RETRY_DELAY, NEVER),
                 .time_limit = option_time_limit(options),
                 .kill_after = option_duration(options, OPTION_KILL_AFTER, DEFAULT_KILL_AFTER),
                 .until_empty = ctl_given(ctl, OPTION_UNTIL_EMPTY)},
        .running = count,
    };

    split_operands(&threads.pool, options, operands);
    /* Before any job is taken, since giving one back uses up an attempt. */
    int error = child_find_program(threads.pool.argv[0], program);
    if (error) {
        log_line("cannot run %s: %s", threads.pool.argv[0], error_text(error));
        return child_error_status(error);
    }
    raise_descriptor_limit(count);
    if (!system_pipe(threads.interrupt) || !system_pipe(threads.done))
        fail("cannot start work: %s", error_text(errno));
    threads.pool.interrupted = threads.interrupt[0];
    int signals = take_over_signals();
    pthread_t ids[POOL_SIZE_MAX] = {0};
    start_threads(&threads, ids);
    wait_for_end(&threads, signals);
    for (size_t i = 0; i < count; i++)
        pthread_join(ids[i], NULL);
    system_signals_close(signals);
    for (int end = 0; end < 2; end++) {
        close(threads.done[end]);
        close(threads.interrupt[end]);
    }
    return threads.pool.status;
}
