/* The failover rows, and their setting. */
#include "cluster.h"
#include "process.h"
#include "scenarios.h"
#include "talk.h"
#include "util.h"

#include <math.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#define OUTPUT "output"

/* Runs the script for scratch databases, with this shell text for its arguments. */
static pid_t start_script(const struct trial *trial, const char *arguments, const char *output)
{
    const char *argv[] = {"sh", "-c", string_of("exec \"$0\" %s", arguments),
                          trial->settings->postgres, NULL};
    return process_start(argv, &trial->settings->cores.both, "/dev/null", output);
}

/* Its output, until the next call; or NULL if it failed. */
static const char *try_script(const struct trial *trial, const char *arguments)
{
    static char text[4096];
    int status;

    unlink(OUTPUT);
    if (waitpid(start_script(trial, arguments, OUTPUT), &status, 0) < 0 || status != 0)
        return NULL;
    FILE *file = fopen(OUTPUT, "r");
    if (!file)
        fail_errno(OUTPUT);
    text[fread(text, 1, sizeof text - 1, file)] = '\0';
    fclose(file);
    return text;
}

static const char *run_script(const struct trial *trial, const char *arguments)
{
    const char *output = try_script(trial, arguments);
    if (!output)
        fail("'%s' failed", arguments);
    return output;
}

static const char *ask_database(const struct trial *trial, const char *sql)
{
    return run_script(trial, string_of("tool psql -XAtq -h 127.0.0.1 -p %s -U postgres queue "
                                       "-c \"%s\"",
                                       trial->database_port, sql));
}

static const char *free_port(void)
{
    return strchr(server_claim_port().text, ':') + 1;
}

static void start_databases(struct trial *trial)
{
    const char *port = trial->database_port = free_port();

    if (!trial->settings->postgres || !try_script(trial, string_of("init primary %s", port)))
        unavailable("needs PostgreSQL");
    trial->databases[0] = start_script(trial, "run primary 2>&1", "/dev/null");
    while (!try_script(trial, string_of("tool pg_isready -q -h 127.0.0.1 -p %s", port)))
        sleep_for(0.05);
    run_script(trial, string_of("copy replica %s %s", free_port(), port));
    trial->databases[1] = start_script(trial, "run replica 2>&1", "/dev/null");

    ask_database(trial, "ALTER SYSTEM SET synchronous_standby_names = '*'");
    ask_database(trial, "SELECT pg_reload_conf()");
    while (strcmp(ask_database(trial, "SELECT sync_state FROM pg_stat_replication"), "sync\n") != 0)
        sleep_for(0.05);
    sync(); /* or the trial's first syncs would wait for the copies */
}

static void await_standby(const struct server *server)
{
    struct wire wire = wire_open(&server->plain);

    do {
        sleep_for(0.05);
        talk_say(&wire, "list-servers");
    } while (!strstr(talk_document(&wire),
                     "role: standby\n  version: \"" BUILD_VERSION "\"\n  lag: 0\n"));
    wire_close(&wire);
}

void cluster_start(struct trial *trial, const struct contender *contender)
{
    struct setup setup = trial->row->setup;
    bool is_relayed = setup.failover == AT_STANDBY;
    struct server *servers[] = {is_relayed ? &trial->partner : &trial->server,
                                is_relayed ? &trial->server : &trial->partner};

    if (contender->role == RUNNING)
        unavailable("this row starts its own servers");
    start_databases(trial);
    setup.postgres = string_of("postgresql://queue@127.0.0.1:%s/queue", trial->database_port);
    for (int i = 0; i < 2; i++) {
        server_start(servers[i], contender, setup, &trial->settings->cores);
        process_pin(servers[i]->pid, &trial->settings->cores.both);
    }
    await_standby(servers[0]);
}

void cluster_stop(struct trial *trial)
{
    for (int i = 0; i < 2; i++) {
        kill(trial->databases[i], SIGQUIT);
        waitpid(trial->databases[i], NULL, 0);
    }
}

void row_per_job(struct trial *trial)
{
    ask_database(trial, "CREATE TABLE jobs (id bigserial PRIMARY KEY, body bytea NOT NULL)");
    const char *report = run_script(
        trial,
        string_of("tool pgbench -n -M prepared -c %u -T %.0f -h 127.0.0.1 -p %s -U postgres -f - "
                  "queue <<END\nINSERT INTO jobs (body) VALUES (repeat('x', %zu)::bytea)\nEND\n",
                  trial->row->plan.connections, ceil(trial->settings->seconds),
                  trial->database_port, trial->load.ledger.body_size));

    const char *rate = strstr(report, "\ntps = ");
    if (!rate)
        fail("pgbench gave no rate");
    trial->figures[RATE] = strtod(rate + strlen("\ntps = "), NULL);
}

/* False if the connection was closed instead. */
static bool try_put(const struct address *address)
{
    static const char put[] = "put 0 0 60 1\r\nx\r\n";
    char reply[64] = "";
    int fd = address_connect(address);

    if (fd < 0)
        fail_errno("cannot connect");
    bool is_answered =
        send(fd, put, strlen(put), MSG_NOSIGNAL) > 0 && read(fd, reply, sizeof reply - 1) > 0;
    close(fd);
    if (is_answered && strncmp(reply, "INSERTED ", strlen("INSERTED ")) != 0)
        fail("a put got %s", reply);
    return is_answered;
}

static void fill_both(struct trial *trial)
{
    fill(trial, trial->row->count, (struct plan){0});
    sleep_for(1); /* for the standby's next report */
    await_standby(&trial->server);
}

/* With no signal, it sends `handover`. */
static void time_takeover(struct trial *trial, int signal)
{
    fill_both(trial);
    double start = now();
    if (signal != 0) {
        kill(trial->server.pid, signal);
    } else {
        talk_say(&trial->talk, "handover");
        talk_expect(&trial->talk, "HANDING_OVER");
    }
    /* Until it closes this connection, a put could still be the old server's. */
    if (signal == SIGSTOP)
        waitpid(trial->server.pid, NULL, WUNTRACED);
    else
        talk_rest(&trial->talk);
    while (!try_put(&trial->partner.plain))
        continue;
    trial->figures[ELAPSED] = now() - start;

    trial->talk = wire_open(&trial->partner.plain);
    trial_expect(trial, "pid", (uint64_t)trial->partner.pid);
    if (talk_statistic(&trial->talk, "current-jobs-ready") <= trial->row->count)
        fail("jobs were lost");
}

void take_over_after_kill(struct trial *trial)
{
    time_takeover(trial, SIGKILL);
}

void take_over_after_silence(struct trial *trial)
{
    time_takeover(trial, SIGSTOP);
}

void take_over_after_stop(struct trial *trial)
{
    time_takeover(trial, SIGTERM);
}

void take_over_on_request(struct trial *trial)
{
    time_takeover(trial, 0);
}

void replica_memory(struct trial *trial)
{
    fill_both(trial);
    trial->figures[PEAK_MEMORY] = process_memory(trial->server.pid, "VmHWM");
}

void database_size(struct trial *trial)
{
    unsigned count = trial->row->count;
    fill(trial, count, (struct plan){.tube = "backlog"});
    trial->figures[LIVE_DATA] = (double)count * (double)trial->load.ledger.body_size;

    trial_begin(trial);
    load_hire(&trial->load, trial->row->plan);
    load_run_for(&trial->load, 4 * trial->settings->seconds);
    trial_end(trial);
    trial->figures[PEAK_DISK] =
        strtod(ask_database(trial, "SELECT pg_total_relation_size('beanstalkd.log')"), NULL);
}
