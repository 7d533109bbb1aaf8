/* Runs the server under mixed clients for $SOAK_SECONDS, while its memory and its disk fill and
 * empty. In the first and last quarter it is killed or stopped every few seconds; for the half
 * between them it stays up, and must not grow. After each restart, all that it holds is compared
 * with the ledger. $SOAK_SEED fixes the random choices, but not the timing. */
#include "base/minmax.h"
#include "shortage.h"
#include "support/test.h"

#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>

enum { FILE_SIZE = 256 << 10, MB = 1 << 20, MOST_OVERTIME = 60 };

/* The least of each that was seen, in bytes. */
struct usage {
    uint64_t memory, resident, disk;
};

struct run {
    struct soak soak;
    struct shortage shortage;
    const char *flags;
    pid_t clients[CLIENT_COUNT];
    int kills, stops;
    long migrated;
    double cpu_seconds;
};

static long disk_bytes(const struct soak *soak)
{
    return strtol(test_run(NULL, "du -sb %s", soak->directory).out, NULL, 10);
}

static void check_sanitizers(const struct test_server *server)
{
    const char *log = test_server_log(server), *report = strstr(log, "runtime error");

    report = report ? report : strstr(log, "Sanitizer");
    DEMAND(!report, "%.3000s", report);
}

/* Returns whether the seat is free. A client that fails has already given Check its message. */
static bool reap(struct run *run, int seat)
{
    int status = 0;

    if (run->clients[seat] && waitpid(run->clients[seat], &status, WNOHANG) > 0)
        run->clients[seat] = 0;
    if (status != 0) {
        test_sleep(1); /* for a sanitizer to finish its report */
        fputs(test_server_log(run->soak.tls.server), stderr);
        ck_abort_msg("client %d ended with status %#x", seat, status);
    }
    return !run->clients[seat];
}

/* Keeps every seat filled for that long, and leaves the clients running. */
static struct usage load(struct run *run, double seconds)
{
    struct soak *soak = &run->soak;
    struct test_client *observer = dial(soak->tls.server);
    struct usage usage = {UINT64_MAX, UINT64_MAX, UINT64_MAX};
    double end = test_now() + seconds;

    for (int tick = 0; tick == 0 || test_now() < end; tick++, test_sleep(0.02)) {
        for (int seat = 0; seat < CLIENT_COUNT; seat++)
            if (reap(run, seat))
                run->clients[seat] = client_start(soak, seat);
        if (rng_one_in(&soak->rng, 100))
            kill(soak->tls.server->pid, SIGHUP);
        if (tick % 25 == 0) {
            usage.memory = min(usage.memory, ask_number(observer, "stats", "memory-used"));
            usage.resident = min(usage.resident, test_server_resident_bytes(soak->tls.server));
            usage.disk = min(usage.disk, disk_bytes(soak));
        }
        if (tick % 5 == 0)
            shortage_step(&run->shortage, soak, observer);
    }
    hang_up(observer);
    return usage;
}

static void audit(struct soak *soak)
{
    struct test_client *auditor = dial(soak->tls.server);
    long live = ledger_audit(soak->ledger, auditor);

    hang_up(auditor);
    if (soak->ledger->disk_period % 2 == 0)
        return;
    /* The promise of doc/storage.md, and four files for the keys of deleted jobs. */
    AWAIT_MSG(disk_bytes(soak) <= 2 * live + 10 * FILE_SIZE, "%ld bytes on disk for %ld live",
              disk_bytes(soak), live);
}

static void restart(struct run *run, bool is_kill)
{
    struct soak *soak = &run->soak;
    struct test_server *server = soak->tls.server;
    struct test_client *observer = dial(server);

    run->migrated += ask_number(observer, "stats", "binlog-records-migrated");
    run->cpu_seconds += test_server_cpu_seconds(server);
    hang_up(observer);
    AWAIT(soak->ledger->dialing == 0);
    test_sleep(rng_below(&soak->rng, 20) / 1e3);
    soak->ledger->is_restarting = true;
    (is_kill ? test_server_kill : test_server_stop)(server);
    ++*(is_kill ? &run->kills : &run->stops);
    check_sanitizers(server);
    for (int seat = 0; seat < CLIENT_COUNT; seat++)
        AWAIT(reap(run, seat));
    soak->ledger->is_restarting = false;

    server->flags = rng_one_in(&soak->rng, 3) ? test_format("%s -f50", run->flags) : run->flags;
    test_server_restart(server);
    test_server_await_log(server, "listening on");
    audit(soak);
}

static void keep_restarting(struct run *run, double seconds)
{
    double longest = seconds < 30 ? 1 : 6;

    for (double end = test_now() + seconds; test_now() < end;) {
        load(run, longest * rng_below(&run->soak.rng, 1000) / 1e3);
        restart(run, !rng_one_in(&run->soak.rng, 4));
    }
}

static void expect_flat(const char *what, uint64_t early, uint64_t late, double slack)
{
    printf("%s: %.2f MB, then %.2f MB\n", what, (double)early / MB, (double)late / MB);
    fflush(stdout);
    DEMAND((double)late <= (double)early * 1.1 + slack, "%s has grown", what);
}

static void stay_up(struct run *run, double seconds)
{
    load(run, seconds / 3);
    struct usage early = load(run, seconds / 3), late = load(run, seconds / 3);
    /* The least of a few samples depends on how many large jobs happened to be there. */
    double slack = (0.5 + 100 / seconds) * MB;

    expect_flat("memory-used", early.memory, late.memory, slack);
    expect_flat("disk", early.disk, late.disk, 2 * slack);
    expect_flat("resident", early.resident, late.resident, 2 * slack);
    restart(run, false); /* only a clean exit looks for leaks */
}

static void report(const struct run *run)
{
    const struct ledger *ledger = run->soak.ledger;

    printf("%ld jobs acknowledged: %ld deleted, %ld deleted without a reply, %ld flushed, the rest "
           "still there; %ld refused\n",
           ledger->acknowledged, ledger->deleted, ledger->deleted_unanswered, ledger->flushed,
           ledger->refused);
    printf("%ld reservations, %ld timed out; %ld connections closed; %ld scrapes\n",
           ledger->reserved, ledger->timed_out, ledger->closed, ledger->scrapes);
    printf("%d kills, %d stops; %ld records compacted; %.1f s of the server's CPU\n", run->kills,
           run->stops, run->migrated, run->cpu_seconds);
    printf("memory filled %d times, and the disk %d; %ld reservations kept across a restart\n",
           run->shortage.memory_fills, run->shortage.disk_fills, ledger->kept);
    printf("%ld sightings of a job whose tube, state and priority were all sure; %ld reservations "
           "at a limit, and %ld after a group\n",
           ledger->sure_sightings, ledger->at_limit, ledger->after_groups);
    fflush(stdout);
}

static bool has_run_every_part(const struct run *run)
{
    const struct ledger *ledger = run->soak.ledger;

    return ledger->deleted && ledger->flushed && ledger->scrapes && run->migrated && ledger->kept &&
           ledger->at_limit && ledger->after_groups && run->shortage.memory_fills &&
           run->shortage.disk_fills;
}

static long setting(const char *name)
{
    const char *value = getenv(name);

    DEMAND(value, "%s is not set", name);
    return value ? strtol(value, NULL, 10) : 0;
}

static const char *write_policy_file(void)
{
    const char *path = test_format("%s/policies", test_directory());
    FILE *file = fopen(path, "we");

    ck_assert(file && fputs(tube_policies, file) >= 0 && fclose(file) == 0);
    return path;
}

static void start(struct run *run)
{
    struct soak *soak = &run->soak;

    run->shortage.switches = test_directory();
    soak->tls = tls_server_start(test_format(
        "-b %s -s %d -z %d --max-memory %d --policy-file %s --no-spin --http 127.0.0.1:%d",
        soak->directory, FILE_SIZE, MAX_BODY, MAX_MEMORY, write_policy_file(), soak->http_port));
    run->flags = soak->tls.server->flags;
    /* By default, ASan holds on to 256 MB of freed memory, which would hide a leak. */
    soak->tls.server->program =
        test_format("env LD_PRELOAD=$BUILD/disk-faults.so DISK_FAULTS=%s "
                    "ASAN_OPTIONS=verify_asan_link_order=0:quarantine_size_mb=4 $BUILD/beanstalkd",
                    run->shortage.switches);
    restart(run, false);
}

TEST(every_job_is_accounted_for)
{
    double seconds = (double)setting("SOAK_SECONDS");
    struct run run = {.soak = {.ledger = ledger_create(),
                               .http_port = test_port(),
                               .directory = test_directory(),
                               .rng = {setting("SOAK_SEED")}}};

    start(&run);
    keep_restarting(&run, seconds / 4);
    stay_up(&run, seconds / 2);
    keep_restarting(&run, seconds / 4);
    /* A short run may need longer for the rarer events, such as both kinds of shortage. */
    for (int overtime = 0; overtime < MOST_OVERTIME && !has_run_every_part(&run); overtime++)
        keep_restarting(&run, 1);
    restart(&run, true);
    report(&run);
    DEMAND(has_run_every_part(&run), "part of the load never ran");
}
