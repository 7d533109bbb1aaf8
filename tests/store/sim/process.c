/* The simulator's threads and standard error. */
#include "sim.h"

#include "../../../src/store/helper.h"
#include "base/log.h"

#include <assert.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

enum stage { IDLE, GIVEN, RUNNING, ENDED };

struct helper {
    struct helper *next;
    enum stage stage;
    void (*task)(void *data);
    void *data;
    void (*wake)(void *context);
    void *context;
};

struct helper *helper_new(void (*wake)(void *context), void *context)
{
    struct helper *helper = malloc(sizeof *helper);
    assert(helper);
    *helper = (struct helper){.next = sim.helpers, .wake = wake, .context = context};
    return sim.helpers = helper;
}

void helper_free(struct helper *helper)
{
    assert(helper->stage == IDLE);
    struct helper **link = &sim.helpers;
    while (*link != helper)
        link = &(*link)->next;
    *link = helper->next;
    free(helper);
}

void helper_start(struct helper *helper, void (*task)(void *data), void *data)
{
    assert(helper->stage == IDLE);
    helper->stage = GIVEN;
    helper->task = task;
    helper->data = data;
}

bool helper_is_busy(const struct helper *helper)
{
    return helper->stage != IDLE;
}

static void run(struct helper *helper)
{
    helper->stage = RUNNING;
    sim.is_on_helper = true;
    helper->task(helper->data);
    sim.is_on_helper = false;
    helper->stage = ENDED;
    helper->wake(helper->context);
}

bool helper_collect(struct helper *helper, bool wait)
{
    if (wait && helper->stage == GIVEN)
        run(helper);
    if (helper->stage != ENDED)
        return false;
    helper->stage = IDLE;
    return true;
}

bool sim_run_helper(void)
{
    struct helper *chosen = NULL;
    uint32_t seen = 0;
    for (struct helper *helper = sim.helpers; helper; helper = helper->next) {
        if (helper->stage == GIVEN && rng_one_in(&sim.rng, ++seen))
            chosen = helper;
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
