/* Jobs are written in id order, which is the order in which equal priorities are served, and which
 * meets each job once whatever happens to its state. Buried jobs have an order of their own, so
 * they are only noted on the way, and written afterwards. */
#include "../client/request.h"
#include "../client/tubes.h"
#include "../client/yaml.h"
#include "../commands/commands.h"
#include "../commands/policy.h"
#include "../display/progress.h"
#include "base/log.h"
#include "line.h"
#include "probe.h"
#include "record.h"

#include <inttypes.h>
#include <unistd.h>

enum { PAGE_JOBS = 1000, WRITE_SIZE = 64 * 1024 };

struct page {
    struct job jobs[PAGE_JOBS];
    size_t count;
};

struct dump {
    struct client *client;
    char **wanted; /* tubes; none means all */
    struct buffer output;
    struct progress progress;
    uint64_t written, expected;

    struct ids postponed; /* in rising order */
    bool *done;           /* for each of those */

    struct page pages[2];
    struct page *filling, *asked; /* the bodies of the second are on their way */
};

static bool is_wanted(const struct dump *dump, const char *tube)
{
    for (char **name = dump->wanted; *name; name++) {
        if (strcmp(*name, tube) == 0)
            return true;
    }
    return !dump->wanted[0];
}

static void write_output(struct dump *dump)
{
    struct text text = buffer_text(&dump->output);

    if (dump->output.failed)
        allocated(NULL);
    fwrite(text.data, 1, text.length, stdout);
    flush_output();
    buffer_consume(&dump->output, text.length);
    if (!isatty(STDOUT_FILENO))
        progress_update(&dump->progress, dump->written, dump->expected);
}

/* The place to describe a job, which is kept by counting it in the page. */
static struct job *next_job(struct dump *dump)
{
    if (dump->filling->count == PAGE_JOBS)
        fail("the server listed more jobs than it was asked for");
    return &dump->filling->jobs[dump->filling->count];
}

/* Asks for the bodies of the page just filled, and writes the one before while they come. */
static void swap_pages(struct dump *dump)
{
    struct page *page = dump->asked;

    for (size_t i = 0; i < dump->filling->count; i++)
        client_queue_id(dump->client, "peek", dump->filling->jobs[i].id);
    client_flush(dump->client);
    dump->asked = dump->filling;
    dump->filling = page;
    for (struct job *job = page->jobs; job < page->jobs + page->count; job++) {
        struct reply reply;
        if (!request_found(dump->client, &reply, "FOUND"))
            continue;
        job->body = reply.body;
        line_write(&dump->output, job);
        dump->written++;
        if (buffer_length(&dump->output) >= WRITE_SIZE)
            write_output(dump);
    }
    page->count = 0;
}

/* Leaves no reply outstanding. */
static void write_page(struct dump *dump)
{
    swap_pages(dump);
    swap_pages(dump);
}

/* Returns the next cursor, or 0 on passing the last id. */
static uint64_t read_scan(struct dump *dump, struct text yaml, uint64_t last)
{
    uint64_t cursor = yaml_number(yaml, "next");

    for (struct text item; yaml_take_item(&yaml, &item);) {
        struct job *job = next_job(dump);
        job_from_listing(job, item);
        if (job->id > last)
            return 0;
        if (!is_wanted(dump, job->tube))
            continue;
        if (job->state == STATE_BURIED)
            ids_add(&dump->postponed, job->id);
        else
            dump->filling->count++;
    }
    return cursor;
}

/* Leaves out jobs that are put meanwhile, which may well be copies made from this very dump. */
static void scan(struct dump *dump)
{
    uint64_t last = job_highest_id(dump->client);

    client_queue(dump->client, "scan-jobs %d", PAGE_JOBS);
    for (uint64_t cursor = 1; cursor != 0;) {
        cursor = read_scan(dump, request_expect(dump->client, "OK").body, last);
        if (cursor != 0)
            client_queue(dump->client, "scan-jobs %d %" PRIu64, PAGE_JOBS, cursor);
        swap_pages(dump);
    }
    swap_pages(dump);
}

/* True, once only, for a job that was postponed. */
static bool claim_postponed(struct dump *dump, uint64_t id)
{
    const struct ids *ids = &dump->postponed;
    const uint64_t *found = bsearch(&id, ids->items, ids->count, sizeof id, ids_compare);

    if (!found || dump->done[found - ids->items])
        return false;
    dump->done[found - ids->items] = true;
    return true;
}

/* Reads no further than the `count` that the tube had, since more may keep coming. */
static void write_buried(struct dump *dump, const char *tube, uint64_t count)
{
    for (uint64_t listed = 0, cursor = 0; listed < count && (listed == 0 || cursor != 0);
         listed += PAGE_JOBS) {
        struct reply reply;
        client_queue(dump->client, "list-jobs %s buried %d %" PRIu64, tube, PAGE_JOBS, cursor);
        if (!request_found(dump->client, &reply, "OK"))
            return;
        cursor = yaml_number(reply.body, "next");
        for (struct text item; yaml_take_item(&reply.body, &item);) {
            struct job *job = next_job(dump);
            job_from_listing(job, item);
            if (claim_postponed(dump, job->id))
                dump->filling->count++;
        }
        write_page(dump);
    }
}

/* Writes those postponed jobs that are not done, whatever their state now is. */
static void write_by_id(struct dump *dump)
{
    for (size_t next = 0; next < dump->postponed.count;) {
        size_t asked = 0;
        for (; next < dump->postponed.count && asked < PAGE_JOBS; next++) {
            if (!dump->done[next]) {
                client_queue_id(dump->client, "stats-job", dump->postponed.items[next]);
                asked++;
            }
        }
        while (asked-- > 0) {
            struct reply reply;
            if (!request_found(dump->client, &reply, "OK"))
                continue;
            job_from_stats(next_job(dump), reply.body);
            if (is_wanted(dump, next_job(dump)->tube))
                dump->filling->count++;
        }
        write_page(dump);
    }
}

static void write_pause(struct dump *dump, const char *tube, const json_t *stats)
{
    if (tube_pause_left(stats) > 0)
        record_write_tube(&dump->output, tube, tube_pause_left(stats), NULL);
    for (enum state state = 0; state < STATE_COUNT; state++)
        dump->expected += (uint64_t)json_count(stats, state_counters[state]);
}

static void write_buried_in_order(struct dump *dump, const char *tube, const json_t *stats)
{
    uint64_t count = (uint64_t)json_count(stats, state_counters[STATE_BURIED]);

    if (dump->client->server.extended)
        write_buried(dump, tube, count);
    else if (count > 1)
        log_line("%s: an old server hides the order of buried jobs, so they go by id", tube);
}

static void write_policy(struct dump *dump, const char *tube, const json_t *stats)
{
    struct reply reply;

    client_queue(dump->client, "stats-policy %s", tube);
    if (!request_found(dump->client, &reply, "OK"))
        return;
    json_t *policy = policy_from_stats(reply.body);
    if (json_object_size(policy) > 0)
        record_write_tube(&dump->output, tube, 0, policy);
    json_decref(policy);
}

static void for_each_tube(struct dump *dump,
                          void (*visit)(struct dump *, const char *tube, const json_t *stats))
{
    json_t *tubes = tubes_stats(dump->client);

    request_check(dump->client);
    for (size_t i = 0; i < json_array_size(tubes); i++) {
        const json_t *stats = json_array_get(tubes, i);
        if (is_wanted(dump, json_name(stats, "name")))
            visit(dump, json_name(stats, "name"), stats);
    }
    json_decref(tubes);
}

static void write_all(struct dump *dump)
{
    bool extended = dump->client->server.extended;

    for_each_tube(dump, write_pause);
    if (extended)
        scan(dump);
    else
        dump->postponed = probe_job_ids(dump->client);
    if (dump->postponed.count > 0) {
        dump->done = allocated(calloc(dump->postponed.count, sizeof *dump->done));
        for_each_tube(dump, write_buried_in_order);
        write_by_id(dump);
    }
    if (extended)
        for_each_tube(dump, write_policy);
    write_output(dump);
}

int command_dump(struct ctl *ctl, char **operands)
{
    for (char **tube = operands; *tube; tube++)
        argument_tube(*tube);
    struct dump *dump = allocated(calloc(1, sizeof *dump));
    dump->client = ctl_connect(ctl);
    dump->wanted = operands;
    dump->filling = &dump->pages[0];
    dump->asked = &dump->pages[1];
    dump->output = buffer_new(&ctl->memory);
    dump->progress = progress_start("jobs dumped");

    /* An empty tube does not exist, so this is no error; but it may be a slip of the pen. */
    for (char **tube = operands; *tube; tube++) {
        struct reply reply;
        client_queue(dump->client, "stats-tube %s", *tube);
        if (!request_found(dump->client, &reply, "OK"))
            log_line("warning: no such tube: %s", *tube);
    }
    write_all(dump);
    progress_clear(&dump->progress);
    buffer_free(&dump->output);
    free(dump->postponed.items);
    free(dump->done);
    free(dump);
    return 0;
}
