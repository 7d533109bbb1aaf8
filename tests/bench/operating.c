/* Scenarios for what operators do to a live queue. */
#include "scenarios.h"

#include "talk.h"
#include "util.h"

#include <inttypes.h>
#include <string.h>

void bulk_command(struct trial *trial)
{
    const struct row *row = trial->row;
    fill(trial, row->count, row->plan);
    load_hire(&trial->load, row->plan);

    trial_probe(trial);
    trial_begin(trial);
    talk_say(&trial->talk, "%s", row->command);
    while (!talk_answered(&trial->talk))
        load_turn(&trial->load);
    const char *reply = talk_line(&trial->talk);
    uint64_t done = strtoull(reply + strcspn(reply, " "), NULL, 10);
    if (done < row->count)
        fail("%s answered %s for %u jobs", row->command, reply, row->count);
    trial_end_counting(trial, (double)done);

    /* A server may answer first and tidy up afterwards. */
    load_run_for(&trial->load, 0.2);
}

static unsigned occurrences(const char *text, const char *part)
{
    unsigned count = 0;
    for (; (text = strstr(text, part)); text++)
        count++;
    return count;
}

/* Makes one request after another for the usual time. */
static void measure_requests(struct trial *trial, void (*request)(struct trial *))
{
    trial_begin(trial);
    for (double end = now() + trial->settings->seconds; now() < end;) {
        double start = now();
        request(trial);
        latency_add(&trial->load.latency, now() - start, 1);
    }
    trial_end(trial);
}

enum { BURIED_JOBS = 500 };

static void request_list(struct trial *trial)
{
    talk_say(&trial->talk, "list-jobs default buried %d", BURIED_JOBS);
    unsigned listed = occurrences(talk_document(&trial->talk), "- id: ");
    if (listed != BURIED_JOBS)
        fail("listed %u of %d buried jobs", listed, BURIED_JOBS);
}

void list_buried(struct trial *trial)
{
    /* Mixed priorities scatter the buried jobs among the others. */
    fill(trial, trial->row->count + BURIED_JOBS, (struct plan){.mixed_priority = true});
    load_do(&trial->load, (struct plan){1, 64, {RESERVE, BURY}, .jobs = BURIED_JOBS});
    measure_requests(trial, request_list);
}

void steady_with_policies(struct trial *trial)
{
    static const char *const policies[] = {
        "max-attempts 5",   "dead-letter dead",     "backoff 1",       "backoff-max 60",
        "max-jobs 1000000", "max-reserved 1000000", "rate 1000000000", "ttl 3600",
        "unique on",        "max-crashes 3",        "burst 100",
    };
    for (size_t i = 0; i < sizeof policies / sizeof *policies; i++) {
        talk_say(&trial->talk, "set-policy default %s", policies[i]);
        talk_expect(&trial->talk, "POLICY_SET");
    }
    steady(trial);
}

void search_bodies(struct trial *trial)
{
    static const char needle[] = "\"customer\":4711";
    uint64_t cursor = 0;

    fill(trial, trial->row->count, trial->row->plan);
    trial_probe(trial);
    trial_begin(trial);
    do {
        talk_say(&trial->talk, "find-jobs default ready 1000 %" PRIu64 " %zu\r\n%s", cursor,
                 strlen(needle), needle);
        const char *page = talk_document(&trial->talk);
        if (!strstr(page, "\njobs: []\n"))
            fail("find-jobs found what is not there");
        cursor = strtoull(page + strlen("---\nnext: "), NULL, 10);
    } while (cursor > 0);
    trial_end_counting(trial, (double)trial->row->count * (double)trial->load.ledger.body_size);
}

void finish_group(struct trial *trial)
{
    unsigned count = trial->row->count;

    fill(trial, 1, (struct plan){.tag = "grp:g", .tag_count = 1});
    fill(trial, count, (struct plan){.tag = "aft:g", .tag_count = 1});
    trial_expect(trial, "current-jobs-delayed", count);
    trial_probe(trial);
    trial_begin(trial);
    drain(trial, 1, NULL);
    talk_await(&trial->talk, "current-jobs-ready", count);
    trial_end_counting(trial, count);
}

static void request_metrics(struct trial *trial)
{
    const struct address *http = &trial->server.http;
    struct wire wire = wire_open(http);
    talk_say(&wire, "GET /metrics HTTP/1.0\r\nHost: %s\r\n", http->text);
    const char *status = talk_line(&wire);
    if (!strstr(status, " 200 "))
        fail("/metrics answered %s", status);

    char *label = string_of("tube=\"t%u\"", trial->row->count - 1);
    if (!strstr(talk_rest(&wire), label))
        fail("/metrics has no %s", label);
    free(label);
    wire_close(&wire);
}

void scrape_metrics(struct trial *trial)
{
    make_tubes(trial, trial->row->count);
    trial_probe(trial);
    measure_requests(trial, request_metrics);
}
