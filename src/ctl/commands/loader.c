/* Sends jobs in batches, and matches each reply to the input line that caused it. */
#include "loader.h"

#include "../util/fail.h"
#include "../util/json.h"
#include "../util/wait.h"
#include "base/log.h"

#include <inttypes.h>
#include <stdlib.h>
#include <unistd.h>

enum {
    BATCH_COMMANDS = 2048,
    BATCH_BYTES = 256 * 1024,
    /* This many bad lines before any good one mean that it is the wrong file. */
    MAX_LEADING_FAILURES = 10,
    MAX_UNANSWERED_GROUPS = 10000,
};

/* On a server without import-job, a job to be buried is put with this delay, so that no worker gets
 * it in between. */
#define BURY_DELAY (365 * 86400 * SECOND)

enum step {
    STEP_USE,
    STEP_PUT,
    STEP_PUT_TO_BURY,
    STEP_RESERVE,
    STEP_BURY,
    STEP_PAUSE,
    STEP_KEY,
    STEP_UNDO
};

struct pending {
    uint64_t line;
    uint64_t old_id;
    uint32_t priority;
    enum step step;
};

struct loader loader_new(struct ctl *ctl, size_t line_limit)
{
    ctl->client.interrupt = signals_catch((int[]){STOP_SIGNALS, 0});
    return (struct loader){.client = &ctl->client,
                           .lines = lines_new(&ctl->memory, STDIN_FILENO, line_limit),
                           .progress = progress_start("jobs in"),
                           .unanswered_groups = allocated(json_object()),
                           .pending = buffer_new(&ctl->memory)};
}

static size_t pending_count(const struct loader *loader)
{
    return buffer_length(&loader->pending) / sizeof(struct pending);
}

static void add_pending(struct loader *loader, struct pending pending)
{
    buffer_add(&loader->pending, &pending, sizeof pending);
    if (loader->pending.failed)
        out_of_memory();
}

static void add_step(struct loader *loader, enum step step, uint64_t line)
{
    add_pending(loader, (struct pending){.step = step, .line = line});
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
    loader->has_refused_line = true;
    loader->failures++;
}

void loader_reject(struct loader *loader, const char *why)
{
    refuse(loader, loader->lines.number, why);
    report_refused(loader);
    if (loader->queued == 0 && loader->failures >= MAX_LEADING_FAILURES)
        loader->stopped = true;
}

void loader_report(struct loader *loader, uint64_t line, const char *what, const char *why)
{
    progress_clear(&loader->progress);
    log_line("line %" PRIu64 ": %s: %s", line, what, why);
    loader->failures++;
}

static void count_loaded(struct loader *loader, struct pending put)
{
    loader->loaded++;
    if (loader->prints_ids && put.old_id > 0)
        printf("%" PRIu64 "\n", put.old_id);
}

static void handle_refusal(struct loader *loader, uint64_t line, const struct reply *reply)
{
    const char *why = reply_refusal(reply);

    /* BAD_FORMAT is about this line only. The following lines would get any other refusal too. */
    if (text_is(reply->word, "BAD_FORMAT"))
        why = "the server did not accept the job: " BAD_JOB_HINT;
    else
        loader->stopped = true;
    refuse(loader, line, why ? why : "the server did not take it");
}

static void handle_put(struct loader *loader, struct pending put, const struct reply *reply)
{
    struct client *client = loader->client;

    if (!text_is(reply->word, "INSERTED") && !text_is(reply->word, "BURIED")) {
        handle_refusal(loader, put.line, reply);
    } else if (job_existing_state(reply).length > 0) {
        refuse(loader, put.line, "not added: the tube has, or has had, a job with the same key");
    } else if (reply->number <= loader->highest_id) {
        if (loader->importing)
            refuse(loader, put.line, "the tube's unique policy dropped the job as a copy");
        else
            loader->duplicates++;
    } else if (loader->wrong_tube) {
        client_queue_id(client, "delete", reply->number);
        add_step(loader, STEP_UNDO, put.line);
        refuse(loader, put.line, "the server could not make the tube");
    } else {
        count_loaded(loader, put);
        loader->highest_id = reply->number;
        if (put.step == STEP_PUT)
            return;
        client_queue_id(client, "reserve-job", reply->number);
        add_step(loader, STEP_RESERVE, put.line);
        client_queue(client, "bury %" PRIu64 " %" PRIu32, reply->number, put.priority);
        add_step(loader, STEP_BURY, put.line);
    }
}

/* After a refused `use`, an older server puts the jobs that follow into the previous tube, so they
 * have to be deleted again. A 2.1 server closes the connection, and runs none of them. */
static void handle_use(struct loader *loader, struct pending use, const struct reply *reply)
{
    loader->wrong_tube = !text_is(reply->word, "USING");
    if (!loader->wrong_tube)
        return;
    handle_refusal(loader, use.line, reply);
    loader->stopped = true;
    if (client_has(loader->client, SERVER_2_1) || text_is(reply->word, "INTERNAL_ERROR")) {
        loader->refused.last = loader->lines.number;
        buffer_consume(&loader->pending, buffer_length(&loader->pending));
        client_fail(loader->client, "the server closed the connection after its refusal");
    }
}

static void handle(struct loader *loader, struct pending pending, const struct reply *reply)
{
    if (pending.step == STEP_USE) {
        handle_use(loader, pending, reply);
    } else if (pending.step == STEP_PUT || pending.step == STEP_PUT_TO_BURY) {
        handle_put(loader, pending, reply);
    } else if (pending.step == STEP_BURY && !text_is(reply->word, "BURIED")) {
        refuse(loader, pending.line, "the job went in, but delayed: the server would not bury it");
    } else if (pending.step == STEP_PAUSE && !text_is(reply->word, "PAUSED")) {
        refuse(loader, pending.line, "the server would not pause the tube");
    } else if (pending.step == STEP_KEY && !text_is(reply->word, "IMPORTED")) {
        handle_refusal(loader, pending.line, reply);
    }
}

static struct pending oldest_pending(const struct loader *loader)
{
    struct pending pending;
    memcpy(&pending, buffer_text(&loader->pending).data, sizeof pending);
    return pending;
}

static bool read_reply(struct loader *loader)
{
    struct pending pending = oldest_pending(loader);
    struct reply reply;

    if (!client_read(loader->client, &reply)) {
        loader->stopped = true;
        return false;
    }
    buffer_consume(&loader->pending, sizeof pending);
    handle(loader, pending, &reply);
    return true;
}

/* Sends this batch and reads the replies to the one before, so that both ends have work all the
 * time. */
static void send_batch(struct loader *loader)
{
    size_t sent = pending_count(loader) - loader->in_flight;

    client_flush(loader->client);
    while (loader->in_flight > 0 && pending_count(loader) > 0 && read_reply(loader))
        loader->in_flight--;
    loader->in_flight = sent;
    if (!loader->prints_ids || !isatty(STDOUT_FILENO))
        progress_update(&loader->progress, loader->loaded, 0);
}

void loader_sync(struct loader *loader)
{
    while (pending_count(loader) > 0 && read_reply(loader))
        continue;
    loader->in_flight = 0;
    json_object_clear(loader->unanswered_groups);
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
    add_step(loader, STEP_USE, loader->lines.number);
}

/* A job would run too early if a member of the group that it waits for were missing. Any refused
 * line counts as such a member, since the group of a malformed line is unknown. */
static bool has_whole_group(struct loader *loader, const struct job *job)
{
    struct text after = job->details[DETAIL_AFTER].text;

    if (json_object_get(loader->unanswered_groups, JSON_KEY(after)))
        loader_sync(loader);
    return !loader->has_refused_line;
}

static void note_member(struct loader *loader, const struct job *job)
{
    struct text group = job->details[DETAIL_GROUP].text;

    if (json_object_size(loader->unanswered_groups) == MAX_UNANSWERED_GROUPS)
        loader_sync(loader);
    if (json_object_set_new(loader->unanswered_groups, JSON_KEY(group), json_true()) != 0)
        out_of_memory();
}

void loader_put(struct loader *loader, const struct job *job)
{
    struct client *client = loader->client;
    struct pending put = {loader->lines.number, job->id, job->priority, STEP_PUT};
    const char *unsupported = job->has ? job_unsupported(client, job) : NULL;

    if (job->body.length > client->server.max_job_size) {
        loader_reject(loader, JOB_TOO_BIG);
        return;
    }
    if (unsupported) {
        refuse(loader, put.line, unsupported);
        return;
    }
    if (loader->importing && job_has(job, DETAIL_AFTER) && !has_whole_group(loader, job)) {
        refuse(loader, put.line,
               "not added: it waits for a group, and an earlier line did not go in");
        return;
    }
    if (loader->importing && job_has(job, DETAIL_GROUP))
        note_member(loader, job);
    use(loader, job->tube);
    if (loader->importing && client_has(client, SERVER_2_1)) {
        job_queue_import(client, job);
    } else if (job->state == STATE_BURIED) {
        struct job hidden = *job;
        hidden.delay = BURY_DELAY;
        job_queue_put(client, &hidden);
        put.step = STEP_PUT_TO_BURY;
    } else {
        job_queue_put(client, job);
    }
    add_pending(loader, put);
    loader->queued++;
}

void loader_remember_key(struct loader *loader, const char *tube, const char *key, nanos duration)
{
    if (!client_has(loader->client, SERVER_2_1)) {
        refuse(loader, loader->lines.number,
               "the server is an old beanstalkd, which lacks a way to restore keys");
        return;
    }
    client_queue(loader->client, "import-key %s %s %" PRIu64, tube, key,
                 seconds_rounded_up(duration));
    add_step(loader, STEP_KEY, loader->lines.number);
}

void loader_pause(struct loader *loader, const char *tube, nanos duration)
{
    use(loader, tube);
    client_queue(loader->client, "pause-tube %s %s", tube,
                 client_seconds(loader->client, duration).text);
    add_step(loader, STEP_PAUSE, loader->lines.number);
}

/* Input may come slowly, as from `tail -f`: the jobs so far must not wait for more of it. */
static void wait_for_input(struct loader *loader)
{
    int signals = loader->client->interrupt;

    if (!descriptor_wait(STDIN_FILENO, POLLIN, 0)) {
        client_flush(loader->client);
        if (!descriptor_wait(STDIN_FILENO, POLLIN, 5 * MILLISECOND))
            loader_sync(loader);
        if (!loader->stopped)
            descriptor_wait_unless(STDIN_FILENO, POLLIN, NEVER, signals);
    }
    loader->stopped |= descriptor_wait(signals, POLLIN, 0);
}

bool loader_next_line(struct loader *loader, struct text *line)
{
    if (pending_count(loader) - loader->in_flight >= BATCH_COMMANDS ||
        buffer_length(&loader->client->output) >= BATCH_BYTES)
        send_batch(loader);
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
    loader_sync(loader);
    return false;
}

int loader_finish(struct loader *loader, const struct ctl *ctl, const char *verb)
{
    loader_sync(loader);
    progress_clear(&loader->progress);
    if (client_failed(loader->client))
        log_line("%s", loader->client->error);
    if (pending_count(loader) > 0)
        log_line("from line %" PRIu64 " on, jobs may or may not have gone in",
                 oldest_pending(loader).line);
    if (loader->lines.error)
        log_line("cannot read the input: %s", loader->lines.error);
    else if (!lines_ended(&loader->lines))
        log_line("stopped reading after line %" PRIu64, loader->lines.number);
    if (loader->duplicates > 0)
        log_line("%" PRIu64 " line%s added nothing: " UNIQUE_DUPLICATE, loader->duplicates,
                 plural(loader->duplicates));

    bool complete = !loader->failures && !loader->stopped && !loader->lines.error &&
                    !client_failed(loader->client);
    lines_free(&loader->lines);
    buffer_free(&loader->pending);
    json_decref(loader->unanswered_groups);
    if (loader->prints_ids)
        log_line("%s %" PRIu64 " job%s", verb, loader->loaded, plural(loader->loaded));
    else
        ctl_print_count(ctl, verb, loader->loaded);
    flush_output();
    signals_release(loader->client->interrupt);
    loader->client->interrupt = -1;
    return complete ? EXIT_SUCCESS : EXIT_FAILURE;
}
