/* The dump command. It writes, in this order:
 *
 * 1. Policies and pauses, which are then in force before the jobs arrive.
 * 2. Jobs by id. Equal priorities are served in that order, and each job is seen once even if its
 *    state changes. Jobs of the next two kinds are set aside until their step.
 * 3. Buried jobs, in the order of their queues.
 * 4. Jobs that wait for a group, after its members: see held.c.
 * 5. Remembered keys, which by now include those of jobs that were deleted meanwhile.
 *
 * A 1.x server cannot list jobs, so there all ids are found by probe.c, and written by id. */
#include "../client/policies.h"
#include "../client/queues.h"
#include "../client/tubes.h"
#include "../client/yaml.h"
#include "../commands/commands.h"
#include "../util/json.h"
#include "base/log.h"
#include "held.h"
#include "probe.h"
#include "record.h"
#include "wanted.h"
#include "writer.h"

#include <inttypes.h>

struct dump {
    struct client *client;
    struct writer *writer;
    struct wanted wanted;

    struct ids postponed; /* in rising order */
    bool *done;           /* for each of those */
    struct held_jobs held;
    json_t *awaited_elsewhere; /* by group: an unwanted tube with a job that waits for it */
};

static bool is_wanted(const struct dump *dump, const char *tube)
{
    return wanted_has(&dump->wanted, tube);
}

static void write_policy(void *context, const char *tube, json_t *policy)
{
    struct dump *dump = context;

    if (is_wanted(dump, tube)) {
        record_write_tube(&dump->writer->output, tube, 0, policy);
        writer_flush_if_full(dump->writer);
    } else if (name_is_pattern(text_of(tube)) && wanted_overlaps(&dump->wanted, tube)) {
        log_line("warning: the policy of %s is left out, since it covers other tubes too", tube);
    }
}

static struct tubes list_wanted_tubes(const struct dump *dump)
{
    struct tubes tubes = tubes_list(dump->client);
    size_t kept = 0;

    for (size_t i = 0; i < tubes.count; i++) {
        if (is_wanted(dump, tubes.names[i]))
            tubes.names[kept++] = tubes.names[i];
        else
            free(tubes.names[i]);
    }
    tubes.count = kept;
    return tubes;
}

static void write_pauses(struct dump *dump)
{
    struct tubes tubes = list_wanted_tubes(dump);
    const char *tube;

    for (struct text stats; tubes_next(&tubes, dump->client, "stats-tube", &tube, &stats);) {
        nanos pause = tube_pause_left(stats);
        if (pause > 0)
            record_write_tube(&dump->writer->output, tube, pause, NULL);
        writer_flush_if_full(dump->writer);
    }
    request_check(dump->client);
    tubes_free(&tubes);
}

static void note_unwanted(struct dump *dump, const struct job *job)
{
    struct text after = job->details[DETAIL_AFTER].text;

    if (job_has(job, DETAIL_AFTER) &&
        json_object_set_new(dump->awaited_elsewhere, JSON_KEY(after), json_string(job->tube)) != 0)
        out_of_memory();
}

/* Returns the next cursor, or 0 on passing the last id. */
static uint64_t read_scan(struct dump *dump, struct text yaml, uint64_t last)
{
    uint64_t cursor = yaml_number(yaml, "next");

    yaml = writer_keep_yaml(dump->writer, yaml);
    for (struct text item; yaml_take_item(&yaml, &item);) {
        struct job *job = writer_next_job(dump->writer);
        job_from_listing(job, item);
        if (job->id > last)
            return 0;
        if (!is_wanted(dump, job->tube))
            note_unwanted(dump, job);
        else if (job_has(job, DETAIL_AFTER))
            held_add(&dump->held, job);
        else if (job->state == STATE_BURIED)
            ids_add(&dump->postponed, job->id);
        else
            writer_add(dump->writer);
    }
    return cursor;
}

/* Leaves out jobs that are put meanwhile, or `dump | restore` on one server would never end. */
static void scan(struct dump *dump)
{
    uint64_t last = job_highest_id(dump->client);

    client_queue(dump->client, "scan-jobs %d", PAGE_SIZE_MAX);
    for (uint64_t cursor = 1; cursor != 0;) {
        cursor = read_scan(dump, request_expect(dump->client, "OK").body, last);
        if (cursor != 0)
            client_queue(dump->client, "scan-jobs %d %" PRIu64, PAGE_SIZE_MAX, cursor);
        writer_swap_pages(dump->writer);
    }
    writer_swap_pages(dump->writer);
}

/* Marks a postponed job as written. False if it was not postponed, or has been written already. */
static bool claim_postponed(struct dump *dump, uint64_t id)
{
    const struct ids *ids = &dump->postponed;
    const uint64_t *found = bsearch(&id, ids->items, ids->count, sizeof id, ids_compare);

    if (!found || dump->done[found - ids->items])
        return false;
    dump->done[found - ids->items] = true;
    return true;
}

static void write_queues(struct dump *dump, struct queues *queues)
{
    struct buffer page = buffer_new(dump->client->input.memory);

    while (queues_next_page(queues, dump->client, &page)) {
        struct text yaml = writer_keep_yaml(dump->writer, buffer_text(&page)), item;
        while (yaml_take_item(&yaml, &item)) {
            struct job *job = writer_next_job(dump->writer);
            job_from_listing(job, item);
            if (claim_postponed(dump, job->id))
                writer_add(dump->writer);
        }
        writer_finish_pages(dump->writer);
    }
    buffer_free(&page);
}

static void write_buried(struct dump *dump)
{
    struct tubes tubes = list_wanted_tubes(dump);
    struct queues queues = {0};
    const char *tube;

    for (struct text stats; tubes_next(&tubes, dump->client, "stats-tube", &tube, &stats);) {
        uint64_t count = stats_jobs(stats, IN_STATE(STATE_BURIED));
        if (count > 0 && client_has(dump->client, SERVER_2_0))
            queues_add(&queues, tube, STATE_BURIED, count);
        else if (count > 1)
            log_line("%s: an old server hides the order of buried jobs, so they go by id", tube);
    }
    request_check(dump->client);
    write_queues(dump, &queues);
    free(queues.items);
    tubes_free(&tubes);
}

/* Writes up to a page of jobs, whatever their state now is. */
static void write_page_by_id(struct dump *dump, const uint64_t *ids, size_t count)
{
    struct text all = text_of(""), yaml;
    size_t lengths[PAGE_SIZE_MAX], found = 0;

    for (size_t i = 0; i < count; i++)
        job_queue_lookup(dump->client, ids[i]);
    for (size_t i = 0; i < count; i++) {
        if (job_read_lookup(dump->client, ids[i], &yaml)) {
            lengths[found++] = yaml.length;
            all = writer_keep_yaml(dump->writer, yaml);
        }
    }
    for (size_t i = 0; i < found; all = text_after(all, lengths[i++])) {
        struct job *job = writer_next_job(dump->writer);
        yaml = (struct text){all.data, lengths[i]};
        (client_has(dump->client, SERVER_2_0) ? job_from_listing : job_from_stats)(job, yaml);
        if (is_wanted(dump, job->tube))
            writer_add(dump->writer);
    }
    writer_finish_pages(dump->writer);
}

/* Frees the ids. */
static void write_by_id(struct dump *dump, struct ids ids)
{
    for (size_t done = 0; done < ids.count; done += PAGE_SIZE_MAX)
        write_page_by_id(dump, ids.items + done, min(ids.count - done, PAGE_SIZE_MAX));
    free(ids.items);
}

static void write_postponed(struct dump *dump)
{
    struct ids *ids = &dump->postponed;
    size_t left = 0;

    if (ids->count == 0)
        return;
    dump->done = allocated(calloc(ids->count, sizeof *dump->done));
    write_buried(dump);
    for (size_t i = 0; i < ids->count; i++) {
        if (!dump->done[i])
            ids->items[left++] = ids->items[i];
    }
    free(dump->done);
    write_by_id(dump, (struct ids){ids->items, left});
}

/* A job would run too early if it were restored without all the members of its group, or were left
 * behind when they are moved to another server. */
static void check_member(const struct dump *dump, const struct job *job)
{
    struct text group = job->details[DETAIL_GROUP].text;
    const json_t *waiting = json_object_get(dump->awaited_elsewhere, JSON_KEY(group));

    if (is_wanted(dump, job->tube) && waiting)
        fail("some jobs are in the group %.*s, which jobs in %s wait for: dump that tube too",
             TEXT_ARGS(group), json_string_value(waiting));
    if (!is_wanted(dump, job->tube) && held_awaits(&dump->held, group))
        fail("some jobs wait for the group %.*s, which has jobs in %s: dump that tube too",
             TEXT_ARGS(group), job->tube);
}

static void check_groups_are_whole(struct dump *dump)
{
    struct pager pager = pager_new("scan-jobs");
    struct job job;

    for (struct text page, item; pager_next(&pager, dump->client, &page);) {
        while (yaml_take_item(&page, &item)) {
            job_from_listing(&job, item);
            if (job_has(&job, DETAIL_GROUP))
                check_member(dump, &job);
        }
    }
}

static void write_keys(struct dump *dump)
{
    struct pager pager = pager_new("scan-keys");

    for (struct text page, item; pager_next(&pager, dump->client, &page);) {
        while (yaml_take_item(&page, &item)) {
            char tube[NAME_MAX_LENGTH + 1];
            nanos left = 0;
            name_copy(tube, yaml_value(item, "tube"));
            number_parse_seconds(yaml_value(item, "time-left"), &left);
            if (is_wanted(dump, tube) && left > 0)
                record_write_key(&dump->writer->output, tube, yaml_value(item, "key"), left);
        }
        writer_flush_if_full(dump->writer);
    }
}

static void write_all(struct dump *dump)
{
    struct client *client = dump->client;
    bool is_partial = !wanted_is_all(&dump->wanted);

    if (!is_partial)
        dump->writer->expected = stats_jobs(request_stats(client, NULL), ANY_STATE);
    if (client_has(client, SERVER_2_0))
        policies_visit(client, write_policy, dump);
    write_pauses(dump);
    if (client_has(client, SERVER_2_0))
        scan(dump);
    else
        dump->postponed = probe_job_ids(client);
    write_postponed(dump);
    if (is_partial && dump->held.job_count + json_object_size(dump->awaited_elsewhere) > 0)
        check_groups_are_whole(dump);
    write_by_id(dump, held_finish(&dump->held));
    if (client_has(client, SERVER_2_1))
        write_keys(dump);
    else if (client_has(client, SERVER_2_0))
        log_line("warning: beanstalkd 2.0 cannot list idempotency keys, so the dump has none");
}

int command_dump(struct ctl *ctl, char **operands)
{
    for (char **tube = operands; *tube; tube++)
        argument_tube_or_pattern(*tube);
    /* Before anything can fail, so that restore knows the output of a failed dump. */
    fputs(DUMP_BEGIN, stdout);

    struct dump dump = {.client = ctl_connect(ctl), .awaited_elsewhere = allocated(json_object())};
    dump.writer = writer_new(dump.client, &ctl->memory);
    dump.wanted = wanted_new(dump.client, operands);
    write_all(&dump);
    buffer_add_string(&dump.writer->output, DUMP_END);
    writer_flush(dump.writer);
    writer_free(dump.writer);
    json_decref(dump.wanted.names);
    json_decref(dump.awaited_elsewhere);
    return 0;
}
