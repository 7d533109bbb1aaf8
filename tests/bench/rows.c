/* Every row of the benchmark, with its goals. */
#include "scenarios.h"

/* clang-format off */

#define CYCLE(connections, depth) {connections, depth, .script = {PUT, RESERVE, DELETE}}
#define PUTS(connections, depth) {connections, depth, .script = {PUT}}

#define RATE_TIMES(role, factor) {RATE, factor, .times = (role)}
#define AT_MOST(figure, value) {figure, .limit = (value)}
#define AT_LEAST(figure, value) {figure, .limit = (value)}
#define DELAYS_NOBODY AT_MOST(WORST_WAIT, 0.010)

static const struct row traffic[] = {
    {"single", "1 connection, one command at a time",
     steady, CYCLE(1, 1), .floor = "single", .with_no_spin = true,
     .goals = {RATE_TIMES(FLOOR, 0.97)}},
    {"sleepy", "1 connection that sleeps until each reply",
     steady, CYCLE(1, 1), .sleeps = true, .with_no_spin = true},
    {"many", "64 connections, one command at a time",
     steady, CYCLE(64, 1), .floor = "many",
     .goals = {RATE_TIMES(FLOOR, 0.97)}},
    {"workers", "250 producers, 750 workers blocked in reserve",
     steady_with_workers, PUTS(250, 1), .count = 750, .floor = "thousand",
     .goals = {RATE_TIMES(FLOOR, 0.97)}},
    {"pipelined", "8 connections, 64 commands deep",
     steady, CYCLE(8, 64), .floor = "pipelined",
     .goals = {RATE_TIMES(DEBIAN, 42)}},
    {"large", "30 KB bodies, 8 connections, 8 deep",
     steady, CYCLE(8, 8), .body_size = 30000, .floor = "large",
     .goals = {RATE_TIMES(FLOOR, 0.95)}},
    {"tubes", "64 connections beside 10,000 tubes with delayed jobs",
     steady_beside_tubes, CYCLE(64, 1), .count = 10000, .floor = "many",
     .goals = {RATE_TIMES(FLOOR, 0.97)}},
    {"drain", "draining 1,000,000 jobs of mixed priority, pipelined",
     work_off, {8, 64, {RESERVE, DELETE}, .jobs = 1000000, .mixed_priority = true}, .slow = true,
     .goals = {RATE_TIMES(DEBIAN, 18)}},
    {"laravel", "16 workers, each sending Laravel's five commands for every job",
     work_off, .plan = {16, 1, {WATCH_DEFAULT, LIST_WATCHED, RESERVE_NOW, STATS_JOB, DELETE},
                        .jobs = 25000}},
    {0},
};

static const struct row memory[] = {
    {"job-bytes", "1,000,000 ready jobs, beyond their 100-byte bodies",
     bytes_per_job, .count = 1000000, .body_size = 100, .slow = true,
     .goals = {AT_MOST(BYTES_EACH, 94)}},
    {"delayed-bytes", "1,000,000 delayed jobs, beyond their 100-byte bodies",
     bytes_per_job, {.delay = HOUR}, .count = 1000000, .body_size = 100, .slow = true,
     .goals = {AT_MOST(BYTES_EACH, 94)}},
    {"retried-bytes", "1,000,000 jobs that have been released once, beyond their 100-byte bodies",
     bytes_per_job, {8, 64, {RESERVE, RELEASE}, .jobs = 1000000}, .count = 1000000,
     .body_size = 100, .slow = true,
     .goals = {AT_MOST(BYTES_EACH, 150)}},
    {"connection-bytes", "10,000 idle connections",
     bytes_per_connection, .count = 10000, .slow = true,
     .goals = {AT_MOST(BYTES_EACH, 448)}},
    {0},
};

static const struct row storage[] = {
    {"log-many", "-b -f50, 64 connections, one command at a time",
     steady, CYCLE(64, 1), .setup = {SYNC_LATER},
     .goals = {RATE_TIMES(DEBIAN, 1.4)}},
    {"log-pipelined", "-b -f50, 8 connections, 64 deep",
     steady, CYCLE(8, 64), .setup = {SYNC_LATER},
     .goals = {RATE_TIMES(DEBIAN, 30)}},
    {"sync-single", "sync before reply, 1 producer, one put at a time",
     steady, PUTS(1, 1), .setup = {SYNC_FIRST},
     .goals = {RATE_TIMES(DEBIAN, 1.3)}},
    {"sync-few", "sync before reply, 8 producers, one put at a time",
     steady, PUTS(8, 1), .setup = {SYNC_FIRST},
     .goals = {RATE_TIMES(DEBIAN, 4.8)}},
    {"sync-slow", "the same, with each sync 2 ms slower",
     steady, PUTS(8, 1), .setup = {SYNC_FIRST, .slow_sync = true}},
    {"sync-many", "sync before reply, 64 producers, one put at a time",
     steady, PUTS(64, 1), .setup = {SYNC_FIRST},
     .goals = {RATE_TIMES(DEBIAN, 14)}},
    {"sync-pipelined", "sync before reply, 8 producers, 64 deep",
     steady, PUTS(8, 64), .setup = {SYNC_FIRST},
     .goals = {RATE_TIMES(DEBIAN, 120)}},
    {"restart", "restart with 1,000,000 jobs, in jobs a second",
     restart, .count = 1000000, .setup = {SYNC_LATER}, .slow = true,
     .goals = {RATE_TIMES(DEBIAN, 15)}},
    {"compaction", "-b -f50, 8 connections, 64 deep, beside a backlog of 500,000 jobs",
     compaction, CYCLE(8, 64), .count = 500000, .setup = {SYNC_LATER}, .slow = true,
     .goals = {DELAYS_NOBODY}},
    {0},
};

static const struct row operating[] = {
    {"flush", "flushing 2,000,000 jobs while producers put, in jobs a second",
     bulk_command, {4, 16, {PUT}, .mixed_priority = true}, .count = 2000000,
     .command = "flush-tube default", .needs = "flush-tube",
     .goals = {DELAYS_NOBODY}},
    {"kick", "kicking 2,000,000 delayed jobs while producers put, in jobs a second",
     bulk_command, {4, 16, {PUT}, .mixed_priority = true, .delay = HOUR}, .count = 2000000,
     .command = "kick-tube default delayed 1000000000", .needs = "kick-tube",
     .goals = {DELAYS_NOBODY}},
    {"move", "moving 2,000,000 jobs while producers put, in jobs a second",
     bulk_command, {4, 16, {PUT}, .mixed_priority = true}, .count = 2000000,
     .command = "move-jobs default elsewhere ready 1000000000", .needs = "move-jobs",
     .goals = {DELAYS_NOBODY}},
    {"list", "listing 500 buried jobs among 10,000,000 others",
     list_buried, .count = 10000000, .body_size = 16, .needs = "list-jobs", .slow = true,
     .goals = {AT_MOST(P50, 0.001)}},
    {"policies", "8 connections, 64 deep, with every policy on",
     steady_with_policies, CYCLE(8, 64), .needs = "set-policy", .control = "pipelined",
     .goals = {RATE_TIMES(CONTROL, 0.5)}},
    {"find", "find-jobs through 1,000,000 bodies of 1 KB, in bytes a second",
     search_bodies, .count = 1000000, .body_size = 1000, .ours_only = true, .slow = true,
     .goals = {AT_LEAST(RATE, 2e9), DELAYS_NOBODY}},
    {0},
};

#define BESIDE_PIPELINED .ours_only = true, .control = "pipelined", .goals = {RATE_TIMES(CONTROL, 0.6)}
#define ROUND(tubes) {8, 64, {PUT_NEXT, RESERVE, DELETE}, .used_tubes = (tubes), .watched_tubes = (tubes)}

static const struct row scheduling[] = {
    {"lanes", "8 connections, 64 deep, over 100,000 lanes with two jobs each",
     steady_with_backlog, {8, 64, {PUT_NEXT, RESERVE, DELETE}, .used_tubes = 100000, .in_lanes = true},
     .count = 200000, .policy = "lanes on", BESIDE_PIPELINED},
    {"keys", "8 connections, 64 deep, over 100,000 concurrency keys with two jobs each",
     steady_with_backlog, {8, 64, {PUT, RESERVE, DELETE}, .tag = "con:k", .tag_count = 100000},
     .count = 200000, BESIDE_PIPELINED},
    {"group", "8 connections, 64 deep, in a group of 1,000,000",
     steady_with_backlog, {8, 64, {PUT, RESERVE, DELETE}, .tag = "grp:g", .tag_count = 1},
     .count = 1000000, BESIDE_PIPELINED},
    {"group-done", "freeing 1,000,000 jobs that wait for a group, in jobs a second",
     finish_group, .count = 1000000, .ours_only = true, .slow = true,
     .goals = {DELAYS_NOBODY}},
    {"watches", "8 connections, 64 deep, that each put into and watch 10,000 tubes",
     steady, ROUND(10000), .control = "one-watch",
     .goals = {RATE_TIMES(CONTROL, 1.0 / 3)}},
    {"batches", "one worker with reserve-batch and delete-batch of 100",
     work_off, {1, 100, {RESERVE_BATCH, DELETE_BATCH}, .jobs = 500000}, .ours_only = true,
     .control = "one-by-one", .goals = {RATE_TIMES(CONTROL, 25)}},
    {0},
};

#define FETCH(path) .command = (path), .setup = {.http = true}, .ours_only = true, \
                    .grows = true, .slow = true, .goals = {DELAYS_NOBODY}

static const struct row http[] = {
    {"http-pipelined", "--http, 8 connections, 64 deep",
     steady, CYCLE(8, 64), .setup = {.http = true}, .ours_only = true, .control = "pipelined",
     .goals = {RATE_TIMES(CONTROL, 0.97)}},
    {"http-job-bytes", "--http, 1,000,000 ready jobs, beyond their 100-byte bodies",
     bytes_per_job, .count = 1000000, .body_size = 100, .setup = {.http = true},
     .ours_only = true, .slow = true,
     .goals = {AT_MOST(BYTES_EACH, 94)}},
    {"scrape", "fetching /metrics with 10,000 tubes",
     scrape_metrics, .count = 10000, .setup = {.http = true}, .ours_only = true,
     .goals = {DELAYS_NOBODY}},
    {"http-metrics", "tubes, in four scrapes at once",
     fetch_with_tubes, .count = 100000, FETCH("/metrics")},
    {"http-tubes", "tubes, listed by four dashboards at once",
     fetch_with_tubes, .count = 100000, FETCH("/api/tubes")},
    {"http-search", "bodies, searched by four dashboards at once",
     fetch_with_jobs, .count = 10000000, .body_size = 100, FETCH("/api/jobs?match=customer:4711")},
    {"http-failures", "buried jobs, summed up for four dashboards at once",
     fetch_with_buried_jobs, {.mixed_priority = true}, .count = 1000000, FETCH("/api/failures")},
    {0},
};

static const struct row tls[] = {
    {"tls-single", "TLS, 1 connection, one command at a time; others behind stunnel",
     steady, CYCLE(1, 1), .setup = {.transport = TLS}, .control = "single",
     .goals = {RATE_TIMES(DEBIAN, 2)}},
    {"tls-pipelined", "TLS, 8 connections, 64 deep; others behind stunnel",
     steady, CYCLE(8, 64), .setup = {.transport = TLS}, .control = "pipelined",
     .goals = {RATE_TIMES(DEBIAN, 2), RATE_TIMES(CONTROL, 0.5)}},
    {"tls-connect", "TLS, each put on a new connection; others behind stunnel",
     connection_per_put, .count = 1000, .setup = {.transport = TLS},
     .goals = {RATE_TIMES(DEBIAN, 2), DELAYS_NOBODY}},
    {"tls-resume", "TLS, each put on a resumed session; others behind stunnel",
     connection_per_put, .count = 1000, .setup = {.transport = TLS, .resumes = true},
     .goals = {RATE_TIMES(DEBIAN, 2), DELAYS_NOBODY}},
    {"tls-burst", "TLS, 300 handshakes at once with RSA-4096; others behind stunnel",
     handshakes_at_once, .count = 300, .setup = {.transport = TLS, .rsa = true}, .slow = true,
     .goals = {DELAYS_NOBODY}},
    {0},
};

static const struct row ctl[] = {
    {"put-lines", "beanstalkctl put --lines, 500,000 jobs of 50 bytes",
     ctl_put_lines, .count = 500000, .body_size = 50, .ours_only = true,
     .goals = {AT_LEAST(RATE, 500e3)}},
    {"dump", "beanstalkctl dump, 500,000 jobs of 50 bytes",
     ctl_dump, .count = 500000, .body_size = 50, .ours_only = true,
     .goals = {AT_LEAST(RATE, 500e3)}},
    {"restore", "beanstalkctl restore, 500,000 jobs of 50 bytes",
     ctl_restore, .count = 500000, .body_size = 50, .ours_only = true,
     .goals = {AT_LEAST(RATE, 500e3)}},
    {"ctl-tubes", "beanstalkctl tubes, 100,000 tubes",
     ctl_tubes, .count = 100000, .ours_only = true, .goals = {AT_LEAST(RATE, 200e3)}},
    {"flush-lanes", "beanstalkctl flush --lanes, 100,000 lanes with a job each",
     ctl_flush_lanes, {.used_tubes = 100000, .in_lanes = true}, .count = 100000,
     .policy = "lanes on", .ours_only = true, .goals = {AT_LEAST(RATE, 200e3)}},
    {"restore-policies", "beanstalkctl restore, 100,000 policies",
     ctl_restore_policies, .count = 100000, .ours_only = true, .goals = {AT_LEAST(RATE, 100e3)}},
    {"work", "beanstalkctl work -- true, 1,500 jobs",
     ctl_work, .count = 1500, .ours_only = true, .control = "spawn",
     .goals = {RATE_TIMES(CONTROL, 0.8)}},
    {0},
};

#define ON_POSTGRES(where) .setup = {.failover = (where)}, .ours_only = true, .sleeps = true, .slow = true
#define TAKEOVER(seconds) .count = 1000000, ON_POSTGRES(AT_ACTIVE), .goals = {AT_MOST(ELAPSED, seconds)}

static const struct row failover[] = {
    {"pg-single", "--postgres, 1 producer, one put at a time",
     steady, PUTS(1, 1), ON_POSTGRES(AT_ACTIVE), .control = "pgbench-single",
     .goals = {RATE_TIMES(CONTROL, 0.85)}},
    {"pg-many", "--postgres, 64 producers, one put at a time",
     steady, PUTS(64, 1), ON_POSTGRES(AT_ACTIVE), .control = "pgbench-many",
     .goals = {RATE_TIMES(CONTROL, 4)}},
    {"pg-pipelined", "--postgres, 8 producers, 64 deep",
     steady, PUTS(8, 64), ON_POSTGRES(AT_ACTIVE), .control = "pgbench-many",
     .goals = {RATE_TIMES(CONTROL, 15)}},
    {"relay-single", "through a standby, 1 producer, one put at a time",
     steady, PUTS(1, 1), ON_POSTGRES(AT_STANDBY), .control = "pg-single",
     .goals = {RATE_TIMES(CONTROL, 0.7)}},
    {"relay-many", "through a standby, 64 producers, one put at a time",
     steady, PUTS(64, 1), ON_POSTGRES(AT_STANDBY), .control = "pg-many",
     .goals = {RATE_TIMES(CONTROL, 0.7)}},
    {"relay-pipelined", "through a standby, 8 producers, 64 deep",
     steady, PUTS(8, 64), ON_POSTGRES(AT_STANDBY), .control = "pg-pipelined",
     .goals = {RATE_TIMES(CONTROL, 0.7)}},
    {"takeover-kill", "the first put after kill -9 of the active server, with 1,000,000 jobs",
     take_over_after_kill, TAKEOVER(0.5)},
    {"takeover-silence", "the same after SIGSTOP", take_over_after_silence, TAKEOVER(2)},
    {"takeover-stop", "the same after SIGTERM", take_over_after_stop, TAKEOVER(0.1)},
    {"takeover-handover", "the same after handover", take_over_on_request, TAKEOVER(0.1)},
    {"standby-memory", "a standby with 1,000,000 jobs",
     replica_memory, .count = 1000000, ON_POSTGRES(AT_STANDBY), .control = "active-memory",
     .goals = {{PEAK_MEMORY, 1.05, CONTROL}}},
    {"database-size", "8 connections, 64 deep, beside a backlog of 200,000 jobs",
     database_size, CYCLE(8, 64), .count = 200000, ON_POSTGRES(AT_ACTIVE)},
    {0},
};

#define SHAPE .grows = true, .slow = true, .goals = {DELAYS_NOBODY}
#define COMBINED \
    large_backlog, \
    {8, 64, {PUT_NEXT, RESERVE, DELETE}, .used_tubes = 1000, .in_lanes = true, .tag = "con:k", \
     .tag_count = 5003, .mixed_priority = true}, \
    .count = 1000000, .policy = "lanes on ttl 1d unique on max-attempts 5", .ours_only = true, SHAPE

static const struct row scale[] = {
    {"many-jobs", "jobs of mixed priority, put and then drained",
     many_jobs, .count = 10000000, .body_size = 100, SHAPE},
    {"many-tubes", "tubes with delayed jobs, beside 64 busy connections",
     many_tubes, CYCLE(64, 1), .count = 100000, SHAPE},
    {"wide-watcher", "tubes watched by one worker",
     wide_watcher, .count = 1000, SHAPE},
    {"crowded-tubes", "workers watching the same 100 tubes",
     crowded_tubes, .count = 1000, SHAPE},
    {"many-reservations", "jobs reserved by one connection, which then closes",
     many_reservations, .count = 100000, SHAPE},
    {"many-connections", "workers fed by 64 producers, then all closing",
     many_connections, PUTS(64, 1), .count = 15000, SHAPE},
    {"connection-per-put", "puts, each on a new connection",
     connection_per_put, .count = 10000, SHAPE},
    {"delays", "delays ending in the same second, in jobs a second",
     delays_end_together, .count = 1000000, SHAPE},
    {"huge-bodies", "bytes in each body",
     huge_bodies, .count = 100000000, .setup = {.huge_jobs = true}, SHAPE},
    {"sparse-ids", "ids issued, of which 100 old jobs stay",
     sparse_ids, CYCLE(8, 64), .count = 20000000, SHAPE},
    {"many-groups", "jobs that wait for 1,000 groups, which one command ends, in jobs a second",
     many_groups, .count = 1000000, .ours_only = true, SHAPE},
    {"many-patterns", "tubes, each under a pattern of its own, set at once; then a restart",
     many_patterns, .count = 10000, .setup = {SYNC_LATER}, .ours_only = true, SHAPE},
    {"combined", "jobs in lanes, with concurrency keys, ttl, unique and -b; 8 connections, 64 deep",
     COMBINED, .setup = {SYNC_LATER}},
    {"combined-unix", "jobs, the same over a Unix socket",
     COMBINED, .setup = {SYNC_LATER, UNIX_SOCKET}},
    {"combined-tls", "jobs, the same over TLS", COMBINED, .setup = {SYNC_LATER, TLS}},
    {"combined-relay", "jobs, the same on PostgreSQL and through a standby",
     COMBINED, .setup = {.failover = AT_STANDBY}},
    {"restart-indexed", "restart with 10,000,000 jobs under ttl and unique, in jobs a second",
     restart, .count = 10000000, .body_size = 16, .setup = {SYNC_LATER}, .slow = true,
     .policy = "ttl 1d unique on", .ours_only = true, .control = "restart-plain",
     .goals = {RATE_TIMES(CONTROL, 0.5)}},
    {"unix-single", "Unix socket, 1 connection, one command at a time",
     steady, CYCLE(1, 1), .setup = {.transport = UNIX_SOCKET}, .floor = "unix-single"},
    {"unix-pipelined", "Unix socket, 8 connections, 64 deep",
     steady, CYCLE(8, 64), .setup = {.transport = UNIX_SOCKET}, .floor = "unix-pipelined"},
    {0},
};

static const struct row controls[] = {
    {"pgbench-single", "a row for each job, 1 client", row_per_job, PUTS(1, 1), ON_POSTGRES(AT_ACTIVE)},
    {"pgbench-many", "a row for each job, 64 clients", row_per_job, PUTS(64, 1), ON_POSTGRES(AT_ACTIVE)},
    {"active-memory", "an active server with 1,000,000 jobs",
     replica_memory, .count = 1000000, ON_POSTGRES(AT_ACTIVE)},
    {"thousand", "1,000 connections, one command at a time", steady, CYCLE(1000, 1), .floor = "thousand"},
    {"spawn", "starting true 1,500 times", spawn_loop, .count = 1500, .ours_only = true},
    {"one-watch", "8 connections, 64 deep, that each put into and watch one tube",
     steady, ROUND(1), .ours_only = true},
    {"one-by-one", "one worker, one command at a time",
     work_off, {1, 1, {RESERVE, DELETE}, .jobs = 25000}, .ours_only = true},
    {"restart-plain", "restart with 10,000,000 jobs, in jobs a second",
     restart, .count = 10000000, .body_size = 16, .setup = {SYNC_LATER}, .slow = true,
     .ours_only = true},
    {0},
};

const struct group groups[] = {
    {"traffic", .rows = traffic},
    {"memory", .rows = memory},
    {"log", .rows = storage},
    {"operating", .rows = operating},
    {"scheduling", .rows = scheduling},
    {"http", .rows = http},
    {"tls", .rows = tls},
    {"ctl", .rows = ctl},
    {"failover", .rows = failover},
    {"scale", scale, .only_on_request = true},
    {"controls", controls, .only_on_request = true},
    {0},
};
