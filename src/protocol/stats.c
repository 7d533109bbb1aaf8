/* `stats` and `stats-tube`. */
#include "handlers.h"
#include "protocol/statistics.h"
#include "yaml.h"

#include <inttypes.h>

/* Counting a tube's waiting workers can mean looking at each watcher. */
enum { WATCHERS_PER_UNIT_OF_WORK = 16 };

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
    if (!tube)
        return;
    reply_statistics(session, tube);
    engine_of(session)->work += tube->watcher_count / WATCHERS_PER_UNIT_OF_WORK;
}
