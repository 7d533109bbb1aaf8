/* Scenarios in shapes that nothing was tuned to. */
#include "scenarios.h"

#include "talk.h"
#include "tls.h"
#include "util.h"

#include <math.h>
#include <stdio.h>

/* The trial's own and the probe's. */
enum { SPARE_CONNECTIONS = 2 };

void many_jobs(struct trial *trial)
{
    trial_probe(trial);
    trial_begin(trial);
    fill(trial, trial->row->count, (struct plan){.mixed_priority = true});
    drain(trial, trial->row->count, NULL);
    trial_end(trial);
}

void many_tubes(struct trial *trial)
{
    trial_probe(trial);
    steady_beside_tubes(trial);
}

static void feed_watchers(struct trial *trial, unsigned producers, unsigned workers, unsigned tubes)
{
    trial_probe(trial);
    load_hire(&trial->load, (struct plan){workers, 1, {RESERVE, DELETE}, .watched_tubes = tubes});
    load_hire(&trial->load, (struct plan){producers, 1, {USE_NEXT, PUT}, .used_tubes = tubes});
    trial_measure(trial);
}

void wide_watcher(struct trial *trial)
{
    feed_watchers(trial, 1, 1, trial->row->count);
}

void crowded_tubes(struct trial *trial)
{
    feed_watchers(trial, 16, trial->row->count, 100);
}

void many_reservations(struct trial *trial)
{
    unsigned count = trial->row->count;
    fill(trial, count, (struct plan){.mixed_priority = true});
    trial_probe(trial);
    trial_begin(trial);
    load_do(&trial->load, (struct plan){1, 64, {RESERVE}, .jobs = count});
    talk_await(&trial->talk, "current-jobs-ready", count);
    trial_end(trial);
}

void many_connections(struct trial *trial)
{
    trial_probe(trial);
    struct crew *workers =
        load_hire(&trial->load, (struct plan){trial->row->count, 1, .script = {RESERVE, DELETE}});
    struct crew *producers = load_hire(&trial->load, trial->row->plan);
    trial_measure(trial);
    load_dismiss(producers);
    load_dismiss(workers);
    talk_await(&trial->talk, "current-connections", SPARE_CONNECTIONS);
}

void connection_per_put(struct trial *trial)
{
    trial_probe(trial);
    trial_begin(trial);
    load_do(&trial->load, (struct plan){8, 1, {PUT, RECONNECT}, .jobs = trial->row->count});
    trial_end(trial);
}

void handshakes_at_once(struct trial *trial)
{
    const struct address *address = &trial->server.address;
    unsigned count = trial->row->count;
    struct wire *wires = allocate(count * sizeof *wires);

    trial_probe(trial);
    trial_begin(trial);
    for (struct wire *wire = wires; wire < wires + count; wire++) {
        wire->fd = address_connect(address);
        if (wire->fd < 0)
            fail_errno("cannot connect to %s", address->text);
        wire->tls = tls_begin(wire->fd, address->certificate, false);
    }
    for (struct wire *wire = wires; wire < wires + count; wire++) {
        tls_finish(wire->tls);
        talk_say(wire, "list-tube-used");
        talk_expect(wire, "USING");
    }
    trial_end_counting(trial, count);
}

void delays_end_together(struct trial *trial)
{
    const double slowest_fill_rate = 80e3;
    unsigned count = trial->row->count;
    double due = now() + ceil(count / slowest_fill_rate);
    fill(trial, count, (struct plan){.due = due});
    trial_expect(trial, "current-jobs-delayed", count);

    trial_probe(trial);
    sleep_for(due - now());
    trial_begin(trial);
    talk_await(&trial->talk, "current-jobs-ready", count);
    trial_end_counting(trial, count);
}

void huge_bodies(struct trial *trial)
{
    trial->load.ledger = ledger_create(trial->row->count, false);
    trial_probe(trial);
    trial_begin(trial);
    load_do(&trial->load, (struct plan){1, 1, {PUT, RESERVE, DELETE}, .jobs = 10});
    trial_end(trial);
}

void sparse_ids(struct trial *trial)
{
    enum { OLD_JOBS = 100 };
    struct plan churn = trial->row->plan;
    churn.jobs = trial->row->count / OLD_JOBS;

    trial_probe(trial);
    trial_begin(trial);
    for (int i = 0; i < OLD_JOBS; i++) {
        load_do(&trial->load, (struct plan){1, 1, {PUT}, .jobs = 1, .tube = "old"});
        load_do(&trial->load, churn);
    }
    drain(trial, OLD_JOBS, "old");
    trial_end(trial);
}

void many_groups(struct trial *trial)
{
    enum { GROUPS = 1000 };
    unsigned count = trial->row->count;

    trial_probe(trial);
    fill(trial, GROUPS, (struct plan){.tube = "first", .tag = "grp:g", .tag_count = GROUPS});
    fill(trial, count, (struct plan){.tag = "aft:g", .tag_count = GROUPS});
    trial_expect(trial, "current-jobs-delayed", count);
    trial_begin(trial);
    load_do(
        &trial->load,
        (struct plan){1, GROUPS, {RESERVE_BATCH, DELETE_BATCH}, .jobs = GROUPS, .tube = "first"});
    talk_await(&trial->talk, "current-jobs-ready", count);
    trial_end_counting(trial, count);
}

void many_patterns(struct trial *trial)
{
    enum { LINE_LIMIT = 32 };
    unsigned count = trial->row->count;
    char *text = allocate((size_t)count * LINE_LIMIT), *end = text;

    for (unsigned i = 0; i < count; i++)
        end += snprintf(end, LINE_LIMIT, "t%u* max-attempts=3\n", i);
    make_tubes(trial, count);
    trial_probe(trial);
    trial_begin(trial);
    talk_say(&trial->talk, "set-policies merge %td\r\n%s", end - text, text);
    talk_expect(&trial->talk, "POLICY_SET");
    free(text);
    trial_stop_probe(trial);

    server_stop(&trial->server);
    trial->cpu_at_start = 0;
    server_resume(&trial->server);
    trial->talk = wire_open(&trial->server.plain);
    trial_expect(trial, "current-tubes", count + 1);
    trial_end_counting(trial, count);
}

void large_backlog(struct trial *trial)
{
    trial_probe(trial);
    steady_with_backlog(trial);
}
