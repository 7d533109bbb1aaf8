#include "loader.h"

#include "../util/fail.h"
#include "../util/wait.h"
#include "base/log.h"

#include <inttypes.h>
#include <stdlib.h>
#include <unistd.h>

enum {
    BATCH_COMMANDS = 2048,
    BATCH_BYTES = 256 * 1024,
    /* This many bad lines before any good one mean that it is the wrong file. */
    HOPELESS_FAILURES = 10,
};

/* A job is buried by way of this delay, so that no worker can get it first. */
#define OUT_OF_REACH (365 * 86400 * SECOND)

enum step { STEP_USE, STEP_PUT, STEP_PUT_TO_BURY, STEP_RESERVE, STEP_BURY, STEP_PAUSE, STEP_UNDO };

struct awaited {
    uint64_t line;
    uint32_t priority;
    enum step step;
};

struct loader loader_new(struct ctl *ctl, size_t line_limit)
{
    ctl->client.interrupt = signals_catch((int[]){STOP_SIGNALS, 0});
    return (struct loader){.client = &ctl->client,
                           .lines = lines_new(&ctl->memory, STDIN_FILENO, line_limit),
                           .progress = progress_start("jobs in"),
                           .awaited = buffer_new(&ctl->memory)};
}

static size_t awaited_count(const struct loader *loader)
{
    return buffer_length(&loader->awaited) / sizeof(struct awaited);
}

static void await(struct loader *loader, enum step step, uint64_t line, uint32_t priority)
{
    buffer_add(&loader->awaited, &(struct awaited){line, priority, step}, sizeof(struct awaited));
    if (loader->awaited.failed)
        allocated(NULL);
}

static void report_refused(struct loader *loader)
{
    if (!loader->refused.why)
        return;
    progress_clear(&loader->progress);
    if (loader->refused.first == loader->refused.last)
        log_line("line %" PRIu64 ": %s", loader->refused.first, loader->refused.why);
    else
        log_line("lines %" PRIu64 " to %" PRIu64 ": %s", loader->refused.first,
                 loader->refused.last, loader->refused.why);
    loader->refused.why = NULL;
}

static void refuse(struct loader *loader, uint64_t line, const char *why)
{
    if (why != loader->refused.why || line > loader->refused.last + 1) {
        report_refused(loader);
        loader->refused.first = line;
    }
    loader->refused.last = line;
    loader->refused.why = why;
    loader->failures++;
}

void loader_reject(struct loader *loader, const char *why)
{
    refuse(loader, loader->lines.number, why);
    report_refused(loader);
    if (loader->queued == 0 && loader->failures == HOPELESS_FAILURES)
        loader->stopped = true;
}

static void handle_put(struct loader *loader, struct awaited put, const struct reply *reply)
{
    struct client *client = loader->client;

    if (!text_is(reply->word, "INSERTED") && !text_is(reply->word, "BURIED")) {
        const char *why = reply_refusal(reply);
        refuse(loader, put.line, why ? why : "the server did not take the job");
        loader->stopped = true;
    } else if (loader->refuses_copies && reply->number <= loader->highest_id) {
        refuse(loader, put.line, "the tube's unique policy dropped the job as a copy");
    } else if (loader->wrong_tube) {
        client_say_id(client, "delete", reply->number);
        await(loader, STEP_UNDO, put.line, 0);
        refuse(loader, put.line, "the server could not make the tube");
    } else {
        loader->loaded++;
        loader->highest_id = reply->number;
        if (put.step == STEP_PUT)
            return;
        client_say_id(client, "reserve-job", reply->number);
        await(loader, STEP_RESERVE, put.line, 0);
        client_say(client, "bury %" PRIu64 " %" PRIu32, reply->number, put.priority);
        await(loader, STEP_BURY, put.line, 0);
    }
}

static void handle(struct loader *loader, struct awaited awaited, const struct reply *reply)
{
    if (awaited.step == STEP_USE) {
        loader->wrong_tube = !text_is(reply->word, "USING");
        loader->stopped |= loader->wrong_tube;
    } else if (awaited.step == STEP_PUT || awaited.step == STEP_PUT_TO_BURY) {
        handle_put(loader, awaited, reply);
    } else if (awaited.step == STEP_BURY && !text_is(reply->word, "BURIED")) {
        refuse(loader, awaited.line, "the job went in, but delayed: the server would not bury it");
    } else if (awaited.step == STEP_PAUSE && !text_is(reply->word, "PAUSED")) {
        refuse(loader, awaited.line, "the server would not pause the tube");
    }
}

static struct awaited oldest_awaited(const struct loader *loader)
{
    struct awaited awaited;
    memcpy(&awaited, buffer_text(&loader->awaited).data, sizeof awaited);
    return awaited;
}

static bool hear_one(struct loader *loader)
{
    struct awaited awaited = oldest_awaited(loader);
    struct reply reply;

    if (!client_hear(loader->client, &reply)) {
        loader->stopped = true;
        return false;
    }
    buffer_consume(&loader->awaited, sizeof awaited);
    handle(loader, awaited, &reply);
    return true;
}

/* Sends this batch and hears the one before, so that both ends have work all the time. */
static void turn_batch(struct loader *loader)
{
    size_t sent = awaited_count(loader) - loader->in_flight;

    client_flush(loader->client);
    while (loader->in_flight > 0 && hear_one(loader))
        loader->in_flight--;
    loader->in_flight = sent;
    progress_update(&loader->progress, loader->loaded, 0);
}

static void settle(struct loader *loader)
{
    while (awaited_count(loader) > 0 && hear_one(loader))
        continue;
    loader->in_flight = 0;
    report_refused(loader);
}

static void use(struct loader *loader, const char *tube)
{
    if (strcmp(tube, loader->tube) == 0)
        return;
    name_copy(loader->tube, text_of(tube));
    buffer_add_string(&loader->client->output, "use ");
    buffer_add_string(&loader->client->output, tube);
    buffer_add_string(&loader->client->output, "\r\n");
    await(loader, STEP_USE, loader->lines.number, 0);
}

void loader_put(struct loader *loader, const struct job *job)
{
    if (job->body.length > loader->client->server.max_job_size) {
        loader_reject(loader, JOB_TOO_BIG);
        return;
    }
    use(loader, job->tube);
    if (job->state == STATE_BURIED) {
        struct job hidden = *job;
        hidden.delay = OUT_OF_REACH;
        job_say_put(loader->client, &hidden, NULL);
    } else {
        job_say_put(loader->client, job, NULL);
    }
    await(loader, job->state == STATE_BURIED ? STEP_PUT_TO_BURY : STEP_PUT, loader->lines.number,
          job->priority);
    loader->queued++;
}

void loader_pause(struct loader *loader, const char *tube, nanos duration)
{
    use(loader, tube);
    client_say(loader->client, "pause-tube %s %s", tube,
               client_seconds(loader->client, duration).text);
    await(loader, STEP_PAUSE, loader->lines.number, 0);
}

/* Input may come slowly, as from `tail -f`: the jobs so far must not wait for more of it. */
static void wait_for_input(struct loader *loader)
{
    int signals = loader->client->interrupt;

    if (!descriptor_wait(STDIN_FILENO, POLLIN, 0)) {
        client_flush(loader->client);
        if (!descriptor_wait(STDIN_FILENO, POLLIN, 5 * MILLISECOND))
            settle(loader);
        if (!loader->stopped)
            descriptor_wait_unless(STDIN_FILENO, POLLIN, NEVER, signals);
    }
    loader->stopped |= descriptor_wait(signals, POLLIN, 0);
}

bool loader_next_line(struct loader *loader, struct text *line)
{
    if (awaited_count(loader) - loader->in_flight >= BATCH_COMMANDS ||
        buffer_length(&loader->client->output) >= BATCH_BYTES)
        turn_batch(loader);
    while (!loader->stopped && !lines_ended(&loader->lines)) {
        if (lines_take(&loader->lines, line)) {
            if (line->length > loader->lines.limit)
                loader_reject(loader, JOB_TOO_BIG);
            else if (line->length > 0)
                return true;
        } else if (!lines_ended(&loader->lines)) {
            wait_for_input(loader);
            if (!loader->stopped)
                lines_fill(&loader->lines);
        }
    }
    settle(loader);
    return false;
}

int loader_finish(struct loader *loader, const struct ctl *ctl, const char *verb)
{
    settle(loader);
    progress_clear(&loader->progress);
    if (client_failed(loader->client))
        log_line("%s", loader->client->error);
    if (awaited_count(loader) > 0)
        log_line("from line %" PRIu64 " on, jobs may or may not have gone in",
                 oldest_awaited(loader).line);
    if (loader->lines.error)
        log_line("cannot read the input: %s", loader->lines.error);
    else if (!lines_ended(&loader->lines))
        log_line("stopped reading after line %" PRIu64, loader->lines.number);

    bool complete = !loader->failures && !loader->stopped && !loader->lines.error &&
                    !client_failed(loader->client);
    lines_free(&loader->lines);
    buffer_free(&loader->awaited);
    ctl_print_count(ctl, verb, loader->loaded);
    flush_output();
    signals_release(loader->client->interrupt);
    loader->client->interrupt = -1;
    return complete ? EXIT_SUCCESS : EXIT_FAILURE;
}
