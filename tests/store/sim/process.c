/* The simulator's threads and standard error. */
#include "sim.h"

#include "base/log.h"
#include "wal/io_thread.h"

#include <assert.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

enum stage { IDLE, GIVEN, RUNNING, ENDED };

struct io_thread {
    struct io_thread *next;
    enum stage stage;
    void (*run)(void *request);
    void *request;
    void (*wake)(void *context);
    void *context;
};

struct io_thread *io_thread_new(void (*wake)(void *context), void *context)
{
    struct io_thread *thread = malloc(sizeof *thread);
    assert(thread);
    *thread = (struct io_thread){.next = sim.threads, .wake = wake, .context = context};
    return sim.threads = thread;
}

void io_thread_free(struct io_thread *thread)
{
    assert(thread->stage == IDLE);
    struct io_thread **link = &sim.threads;
    while (*link != thread)
        link = &(*link)->next;
    *link = thread->next;
    free(thread);
}

void io_thread_start(struct io_thread *thread, void (*run)(void *request), void *request)
{
    assert(thread->stage == IDLE);
    thread->stage = GIVEN;
    thread->run = run;
    thread->request = request;
}

bool io_thread_is_busy(const struct io_thread *thread)
{
    return thread->stage != IDLE;
}

static void run(struct io_thread *thread)
{
    thread->stage = RUNNING;
    sim.is_on_thread = true;
    thread->run(thread->request);
    sim.is_on_thread = false;
    thread->stage = ENDED;
    thread->wake(thread->context);
}

bool io_thread_collect(struct io_thread *thread, bool wait)
{
    if (wait && thread->stage == GIVEN)
        run(thread);
    if (thread->stage != ENDED)
        return false;
    thread->stage = IDLE;
    return true;
}

nanos io_thread_yield(void)
{
    return sim.yield_time;
}

bool sim_has_request(void)
{
    const struct io_thread *thread = sim.threads;
    while (thread && thread->stage != GIVEN)
        thread = thread->next;
    return thread;
}

bool sim_run_thread(void)
{
    struct io_thread *chosen = NULL;
    uint32_t seen = 0;
    for (struct io_thread *thread = sim.threads; thread; thread = thread->next) {
        if (thread->stage == GIVEN && rng_one_in(&sim.rng, ++seen))
            chosen = thread;
    }
    if (chosen)
        run(chosen);
    return chosen;
}

void log_line(const char *format, ...)
{
    char line[1024];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(line, sizeof line, format, arguments);
    va_end(arguments);

    size_t length = strlen(sim.said);
    snprintf(sim.said + length, sizeof sim.said - length, "%s\n", line);
}
