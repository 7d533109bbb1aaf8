/* The three `stats` commands. */
#include "handlers.h"
#include "protocol/statistics.h"
#include "yaml.h"

#include <inttypes.h>

static void add_statistic(struct buffer *buffer, const struct statistic *row)
{
    buffer_add_text(buffer, row->key);
    switch (row->kind) {
    case STATISTIC_CPU_TIME:
        buffer_printf(buffer, ": %" PRIu64 ".%06" PRIu64 "\n", row->number / SECOND,
                      row->number % SECOND / MICROSECOND);
        break;
    case STATISTIC_FLAG:
        yaml_word(buffer, ": ", text_of(row->number ? "true" : "false"));
        break;
    case STATISTIC_WORD:
        yaml_word(buffer, ": ", text_of(row->string));
        break;
    case STATISTIC_STRING:
        yaml_string(buffer, ": ", row->string);
        break;
    default:
        yaml_number(buffer, ": ", row->number);
    }
}

/* Of the server if `tube` is NULL. */
static void reply_statistics(struct session *session, const struct tube *tube)
{
    struct buffer *buffer = reply_buffer(session);
    struct statistic rows[STATISTICS_MAX];
    size_t count = tube ? statistics_of_tube(engine_of(session), tube, rows)
                        : statistics_of_server(session->service, rows);
    size_t start = reply_begin_data(session);

    yaml_start(buffer);
    if (tube)
        yaml_name(buffer, "name: ", tube_name(tube));
    for (size_t i = 0; i < count; i++)
        add_statistic(buffer, &rows[i]);
    reply_end_data(session, start);
}

void run_stats(struct session *session, const struct request *request)
{
    reply_statistics(session, NULL);
}

void run_stats_tube(struct session *session, const struct request *request)
{
    const struct tube *tube = named_tube(session, request);
    if (tube)
        reply_statistics(session, tube);
}

/* A job has room for only the low bits of its file's number. */
static uint64_t file_of(const struct engine *engine, const struct job *job)
{
    uint64_t oldest = engine->journal ? engine->journal->stats.oldest_file : 0;
    return oldest + (job->file - oldest) % (1U << JOB_FILE_BITS);
}

void run_stats_job(struct session *session, const struct request *request)
{
    const struct engine *engine = engine_of(session);
    const struct job *job = engine_find_job(engine, request->arguments[0].number);
    if (!job) {
        reply_failure(session, RESULT_NOT_FOUND);
        return;
    }

    struct buffer *buffer = reply_buffer(session);
    struct job_counts counts = job_counts(job);
    size_t start = reply_begin_data(session);

    reply_shows_id(session, job->id);
    yaml_start(buffer);
    yaml_number(buffer, "id: ", job->id);
    yaml_name(buffer, "tube: ", tube_name(job->tube));
    yaml_word(buffer, "state: ", job_state_name(job->state));
    yaml_number(buffer, "pri: ", job->priority);
    yaml_number(buffer, "age: ", elapsed(job->created, engine->now) / SECOND);
    yaml_number(buffer, "delay: ", job_delay(job) / SECOND);
    yaml_number(buffer, "ttr: ", job->ttr);
    yaml_number(buffer, "time-left: ", seconds_left(engine->now, job_deadline(job)));
    yaml_number(buffer, "file: ", file_of(engine, job));
    yaml_number(buffer, "reserves: ", counts.reserves);
    yaml_number(buffer, "timeouts: ", counts.timeouts);
    yaml_number(buffer, "releases: ", counts.releases);
    yaml_number(buffer, "buries: ", counts.buries);
    yaml_number(buffer, "kicks: ", counts.kicks);
    reply_end_data(session, start);
}
