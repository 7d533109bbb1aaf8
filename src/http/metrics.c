/* /metrics: the server's figures, and then those of each tube, a few tubes a step.
 *
 * A family's samples must stay together, so the tubes are walked once for each family. A tube's
 * figures cover its lanes, which are left out unless the request asks for them. */
#include "engine/lanes.h"
#include "engine/policy.h"
#include "exposition.h"
#include "routes.h"
#include "tube_walk.h"

#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

/* A tube counts as one, and so does each watcher, since its statistics may have to look at those.
 */
enum { WORK_PER_STEP = 64 };

/* What is known of a tube beyond its statistics, which follow these. */
enum tube_family {
    NEXT_READY_AGE,
    WORKERS,
    IS_DEAD_LETTER,
    WAITING_TIME,
    WORKING_TIME,
    FIRST_POLICY_COUNTER,
    FIRST_STATISTIC = FIRST_POLICY_COUNTER + POLICY_COUNTER_COUNT,
};

#define WAITING_HELP "How long jobs were ready before they were reserved"
#define WORKING_HELP "How long reservations lasted"

static const struct family tube_families[FIRST_STATISTIC] = {
    [NEXT_READY_AGE] = {"tube_next_ready_age_seconds", "gauge",
                        "How long the job that is next has been ready"},
    [WORKERS] = {"tube_current_workers", "gauge", "Watchers that have asked for a job"},
    [IS_DEAD_LETTER] = {"tube_is_dead_letter", "gauge", "1 if a policy sends dead letters here"},
    [WAITING_TIME] = {"tube_queue_wait_seconds", "summary", WAITING_HELP},
    [WORKING_TIME] = {"tube_processing_seconds", "summary", WORKING_HELP},
    [FIRST_POLICY_COUNTER + POLICY_EXHAUSTED] = {"tube_policy_exhausted_total", "counter",
                                                 "Jobs that used up max-attempts or max-crashes"},
    [FIRST_POLICY_COUNTER +
        POLICY_EXPIRED] = {"tube_policy_expired_total", "counter", "Jobs that outlived the ttl"},
    [FIRST_POLICY_COUNTER + POLICY_DEDUPLICATED] = {"tube_policy_deduplicated_total", "counter",
                                                    "Puts that repeated a job"},
    [FIRST_POLICY_COUNTER +
        POLICY_REFUSED] = {"tube_policy_refused_total", "counter", "Puts refused under max-jobs"},
};

struct scrape {
    struct tube_walk walk;
    size_t index; /* of the family: an enum tube_family, or beyond */
    struct family family;
    bool has_lanes;
};

static void add_value(struct buffer *out, struct family family, uint64_t value)
{
    expose_family(out, &family);
    expose_sample(out, &family, "", NULL);
    expose_number(out, value);
}

static void add_server_statistics(struct buffer *out, const struct service *service)
{
    struct statistic rows[STATISTICS_MAX];
    size_t count = statistics_of_server(service, rows);

    for (const struct statistic *row = rows; row < rows + count; row++) {
        if (statistic_is_string(row))
            continue;
        struct family family = family_of_statistic("", row);
        expose_family(out, &family);
        expose_sample(out, &family, "", NULL);
        if (row->kind == STATISTIC_CPU_TIME)
            expose_seconds(out, (double)row->number);
        else
            expose_number(out, row->number);
    }
}

static void add_resident_memory(struct buffer *out)
{
    char line[128];
    FILE *file = fopen("/proc/self/statm", "re");
    if (!file)
        return;
    const char *pages = fgets(line, sizeof line, file) ? strchr(line, ' ') : NULL;
    if (pages)
        add_value(out, (struct family){"memory_resident_bytes", "gauge", "Bytes held in RAM"},
                  strtoull(pages, NULL, 10) * (uint64_t)sysconf(_SC_PAGESIZE));
    fclose(file);
}

static void add_failover(struct buffer *out, const struct failover *failover)
{
    struct failover_figures figures =
        failover ? failover->figures(failover) : (struct failover_figures){.role = "alone"};
    struct statistic role = {TEXT("role"), STATISTIC_WORD, {.string = figures.role}, NULL};

    expose_info(out, &(struct family){"role", "gauge", "alone, active, standby or loading"}, &role,
                1);
    add_value(out, (struct family){"standbys", "gauge", "Servers that could take over"},
              figures.standbys);
    add_value(out, (struct family){"lag_bytes", "gauge", "Bytes of the log still to be applied"},
              figures.lag);
    add_value(out, (struct family){"database_down", "gauge", "1 if PostgreSQL cannot be used"},
              failover && !figures.has_database);
    add_value(out, (struct family){"takeovers_total", "counter", "Times that it became active"},
              figures.takeovers);
    add_value(out,
              (struct family){"database_rollbacks_total", "counter",
                              "Times that PostgreSQL took back commits"},
              figures.rollbacks);
}

static void add_process(struct buffer *out, const struct service *service)
{
    const struct engine *engine = service->engine;
    struct statistic rows[STATISTICS_MAX];
    size_t count = statistics_of_server(service, rows);

    expose_info(out, &(struct family){"info", "gauge", "What this server is"}, rows, count);
    add_value(out, (struct family){"ready", "gauge", "Whether puts can be taken, as in /readyz"},
              !service_obstacle_text(service));
    add_value(out, (struct family){"memory_buffered_bytes", "gauge", "Bytes in network buffers"},
              engine->memory->buffered);
    add_resident_memory(out);
    add_failover(out, service->failover);
}

static void add_queue(struct buffer *out, const struct service *service)
{
    const struct engine *engine = service->engine;

    add_server_statistics(out, service);
    expose_histogram(out, &(struct family){"queue_wait_seconds", "histogram", WAITING_HELP},
                     &engine->waiting_time);
    expose_histogram(out, &(struct family){"processing_seconds", "histogram", WORKING_HELP},
                     &engine->working_time);
    expose_histogram(
        out, &(struct family){"sync_seconds", "histogram", "How long syncs of the log took"},
        engine->journal ? &engine->journal->stats.sync_time : &(struct histogram){0});
}

static void add_tally(struct buffer *out, const struct family *family, const struct tube *tube,
                      struct tally tally)
{
    expose_sample(out, family, "_sum", tube);
    expose_seconds(out, tally.total_nanos);
    expose_sample(out, family, "_count", tube);
    expose_number(out, tally.count);
}

static void add_tube(struct buffer *out, const struct engine *engine, const struct scrape *scrape)
{
    const struct family *family = &scrape->family;
    const struct tube *tube = scrape->walk.current;

    if (scrape->index >= FIRST_STATISTIC) {
        expose_sample(out, family, "", tube);
        expose_number(out, statistic_of_tube(engine, tube, scrape->index - FIRST_STATISTIC));
    } else if (scrape->index == NEXT_READY_AGE) {
        expose_sample(out, family, "", tube);
        expose_seconds(out, (double)tube_next_ready_age(engine, tube));
    } else if (scrape->index == WORKERS) {
        expose_sample(out, family, "", tube);
        expose_number(out, tube_worker_count(tube));
    } else if (scrape->index == IS_DEAD_LETTER) {
        if (policy_is_dead_letter_tube(engine, tube)) {
            expose_sample(out, family, "", tube);
            expose_number(out, 1);
        }
    } else if (scrape->index == WAITING_TIME) {
        add_tally(out, family, tube, tube->totals.waiting_time);
    } else if (scrape->index == WORKING_TIME) {
        add_tally(out, family, tube, tube->totals.working_time);
    } else if (tube->policy) {
        expose_sample(out, family, "", tube);
        expose_number(out, tube->policy->counts[scrape->index - FIRST_POLICY_COUNTER]);
    }
}

/* False if the last family has been written. */
static bool begin_family(struct buffer *out, struct engine *engine, struct scrape *scrape)
{
    struct statistic rows[STATISTICS_MAX];
    if (scrape->index == FIRST_STATISTIC + statistics_of_tube(engine, engine->default_tube, rows))
        return false;

    scrape->family = scrape->index < FIRST_STATISTIC
                         ? tube_families[scrape->index]
                         : family_of_statistic("tube_", &rows[scrape->index - FIRST_STATISTIC]);
    expose_family(out, &scrape->family);
    tube_walk_begin(&scrape->walk, engine);
    return true;
}

static void produce(struct exchange *exchange)
{
    struct engine *engine = exchange_engine(exchange);
    struct scrape *scrape = exchange->state;

    if (!scrape->walk.current && !begin_family(&exchange->text, engine, scrape)) {
        exchange->is_complete = true;
        return;
    }
    for (uint64_t work = 0; work < WORK_PER_STEP && scrape->walk.current;) {
        work += 1 + scrape->walk.current->watcher_count;
        if (scrape->has_lanes || !lanes_parent(scrape->walk.current))
            add_tube(&exchange->text, engine, scrape);
        tube_walk_advance(&scrape->walk, engine);
    }
    if (!scrape->walk.current)
        scrape->index++;
}

static void end_scrape(struct exchange *exchange)
{
    struct scrape *scrape = exchange->state;
    tube_walk_end(&scrape->walk, exchange_engine(exchange));
}

void serve_metrics(struct exchange *exchange)
{
    static const struct source source = {.produce = produce, .close = end_scrape};

    exchange->content_type = "text/plain; version=0.0.4; charset=utf-8";
    add_process(&exchange->text, exchange->http->service);
    /* Only the active server reports the queue, so that a sum over all servers is right. */
    if (service_is_standby(exchange->http->service))
        return;
    add_queue(&exchange->text, exchange->http->service);
    if (text_equals(exchange_parameter(exchange, "tubes"), text_of("off")))
        return;
    struct scrape *scrape = exchange_stream(exchange, &source, sizeof *scrape);
    if (scrape)
        scrape->has_lanes = text_equals(exchange_parameter(exchange, "lanes"), text_of("on"));
}
