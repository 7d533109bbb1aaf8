#include "protocol/statistics.h"

#include "engine/lanes.h"

/* clang-format off */
#define GAUGE(key, value, help)    {TEXT(key), STATISTIC_GAUGE, {.number = (value)}, help}
#define COUNTER(key, value, help)  {TEXT(key), STATISTIC_COUNTER, {.number = (value)}, help}
#define CPU_TIME(key, value, help) {TEXT(key), STATISTIC_CPU_TIME, {.number = (value)}, help}
#define FLAG(key, value, help)     {TEXT(key), STATISTIC_FLAG, {.number = (value)}, help}
#define WORD(key, value, help)     {TEXT(key), STATISTIC_WORD, {.string = (value)}, help}
#define STRING(key, value, help)   {TEXT(key), STATISTIC_STRING, {.string = (value)}, help}

#define COMMAND(verb, id) \
    COUNTER("cmd-" verb, service->command_counts[COMMAND_##id], "Number of " verb " commands")

#define STATE_COUNTS(counts) \
    GAUGE("current-jobs-urgent", (counts).urgent, "Ready jobs with a priority below 1024"), \
    GAUGE("current-jobs-ready", (counts).in_state[JOB_READY], "Jobs that are ready"), \
    GAUGE("current-jobs-reserved", (counts).in_state[JOB_RESERVED], "Jobs that workers hold"), \
    GAUGE("current-jobs-delayed", (counts).in_state[JOB_DELAYED], "Jobs that are delayed"), \
    GAUGE("current-jobs-buried", (counts).in_state[JOB_BURIED], "Jobs that are buried")
/* clang-format on */

/* Clients depend on the order, so new keys go at the end. */
size_t statistics_of_server(const struct service *service, struct statistic rows[STATISTICS_MAX])
{
    static const struct journal_stats no_log;
    const struct engine *engine = service->engine;
    const struct process_facts *facts = &service->facts;
    const struct journal_stats *log = engine->journal ? &engine->journal->stats : &no_log;

    nanos user_time = 0, system_time = 0;
    if (facts->read_cpu_time)
        facts->read_cpu_time(&user_time, &system_time);

    const struct statistic all[] = {
        STATE_COUNTS(engine->counts),
        COMMAND("put", PUT),
        COMMAND("peek", PEEK),
        COMMAND("peek-ready", PEEK_READY),
        COMMAND("peek-delayed", PEEK_DELAYED),
        COMMAND("peek-buried", PEEK_BURIED),
        COMMAND("reserve", RESERVE),
        COMMAND("reserve-with-timeout", RESERVE_WITH_TIMEOUT),
        COMMAND("delete", DELETE),
        COMMAND("release", RELEASE),
        COMMAND("use", USE),
        COMMAND("watch", WATCH),
        COMMAND("ignore", IGNORE),
        COMMAND("bury", BURY),
        COMMAND("kick", KICK),
        COMMAND("touch", TOUCH),
        COMMAND("stats", STATS),
        COMMAND("stats-job", STATS_JOB),
        COMMAND("stats-tube", STATS_TUBE),
        COMMAND("list-tubes", LIST_TUBES),
        COMMAND("list-tube-used", LIST_TUBE_USED),
        COMMAND("list-tubes-watched", LIST_TUBES_WATCHED),
        COMMAND("pause-tube", PAUSE_TUBE),
        COUNTER("job-timeouts", engine->total_timeouts, "Reservations whose time ran out"),
        COUNTER("total-jobs", engine->total_jobs, "Jobs put"),
        GAUGE("max-job-size", service->max_job_size, "Bytes that a new job may have"),
        GAUGE("current-tubes", engine->tubes_by_name.count, "Tubes that exist"),
        GAUGE("current-connections", service->connection_count, "Open connections"),
        GAUGE("current-producers", engine->producer_count, "Open connections that have put"),
        GAUGE("current-workers", engine->worker_count, "Open connections that have reserved"),
        GAUGE("current-waiting", engine->waiter_count, "Connections waiting for a job"),
        COUNTER("total-connections", service->total_connections, "Connections accepted"),
        GAUGE("pid", facts->pid, "The server's process id"),
        STRING("version", "1.13", "The beanstalkd release whose protocol this speaks"),
        CPU_TIME("rusage-utime", user_time, "CPU seconds spent in the server"),
        CPU_TIME("rusage-stime", system_time, "CPU seconds spent in the kernel"),
        GAUGE("uptime", service_uptime(service), "Seconds since the start"),
        GAUGE("binlog-oldest-index", log->oldest_file, "Number of the oldest log file"),
        GAUGE("binlog-current-index", log->current_file, "Number of the log file being written"),
        COUNTER("binlog-records-migrated", log->records_migrated, "Records that compaction copied"),
        COUNTER("binlog-records-written", log->records_written, "Records written to the log"),
        GAUGE("binlog-max-size", facts->log_file_size, "Bytes in each log file"),
        FLAG("draining", service->draining, "Whether new jobs are refused"),
        WORD("id", facts->id, "A random name for this run of the server"),
        STRING("hostname", facts->hostname, "The machine's name"),
        STRING("os", facts->os, "The kernel's version"),
        STRING("platform", facts->platform, "The machine's architecture"),
        STRING("build-version", facts->build_version, "This server's own version"),
        GAUGE("memory-used", memory_stored(engine->memory), "Bytes that count toward max-memory"),
        GAUGE("max-memory", engine->memory->limit, "Bytes beyond which new jobs are refused"),
        GAUGE("max-connections", facts->max_connections, "Connections that may be open"),
        COUNTER("refused-connections", service->refused_connections, "Connections turned away"),
    };
    _Static_assert(sizeof all <= STATISTICS_MAX * sizeof *all, "raise STATISTICS_MAX");
    memcpy(rows, all, sizeof all);
    return sizeof all / sizeof *all;
}

/* Some clients refuse keys that they do not know, so there must be no new ones. */
static size_t describe_tube(const struct engine *engine, const struct tube *tube, uint32_t waiters,
                            struct statistic rows[STATISTICS_MAX])
{
    const struct statistic all[] = {
        STATE_COUNTS(*lanes_counts(tube)),
        COUNTER("total-jobs", tube->totals.jobs, "Jobs put"),
        GAUGE("current-using", tube->user_count, "Connections that use the tube"),
        GAUGE("current-watching", tube->watcher_count, "Connections that watch the tube"),
        GAUGE("current-waiting", waiters, "Connections waiting for one of its jobs"),
        COUNTER("cmd-delete", tube->totals.deletes, "Jobs removed by delete"),
        COUNTER("cmd-pause-tube", tube->total_pauses, "Number of pause-tube commands"),
        GAUGE("pause", tube->pause / SECOND, "Seconds that the current pause lasts in all"),
        GAUGE("pause-time-left", seconds_left(engine->now, tube->paused_until),
              "Seconds until the pause ends"),
    };
    memcpy(rows, all, sizeof all);
    return sizeof all / sizeof *all;
}

size_t statistics_of_tube(const struct engine *engine, const struct tube *tube,
                          struct statistic rows[STATISTICS_MAX])
{
    return describe_tube(engine, tube, tube_waiter_count(engine, tube), rows);
}

uint64_t statistic_of_tube(const struct engine *engine, const struct tube *tube, size_t index)
{
    struct statistic rows[STATISTICS_MAX];

    /* Counting the waiters can mean looking at each watcher. */
    describe_tube(engine, tube, 0, rows);
    return text_equals(rows[index].key, text_of("current-waiting"))
               ? tube_waiter_count(engine, tube)
               : rows[index].number;
}
