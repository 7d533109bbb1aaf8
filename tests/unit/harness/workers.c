#include "workers.h"

#include "require.h"

#include <inttypes.h>
#include <stdlib.h>

struct workers workers_start(const struct peer *peer, int count, const char *setup,
                             const char *reserve)
{
    struct workers workers = {.sim = peer->sim, .reserve = reserve, .count = count};

    require(count <= WORKERS_MAX);
    for (int i = 0; i < count; i++) {
        workers.each[i].peer = another_peer(peer);
        if (*setup)
            answer_to(workers.each[i].peer, "%s", setup);
    }
    return workers;
}

static void hear(struct worker *worker, nanos now)
{
    struct buffer *heard = &worker->peer->heard;

    buffer_add(heard, "", 1);
    const char *text = buffer_text(heard).data, *reserved = strstr(text, "RESERVED ");
    if (reserved) {
        worker->job = strtoull(reserved + strlen("RESERVED "), NULL, 10);
        worker->busy_until = now + strtoull(strchr(reserved, '\n') + 1, NULL, 10) * MILLISECOND;
    } else if (strstr(text, "TIMED_OUT")) {
        worker->busy_until = now + 3 * SECOND;
    }
    buffer_consume(heard, buffer_length(heard));
}

static void ask_for_more(struct worker *worker, const char *reserve)
{
    if (worker->job > 0)
        buffer_printf(&worker->peer->input, "delete %" PRIu64 "\r\n", worker->job);
    buffer_printf(&worker->peer->input, "%s\r\n", reserve);
    worker->job = 0;
    worker->busy_until = NEVER;
}

void workers_run(struct workers *workers, nanos duration)
{
    struct engine *engine = workers->sim->engine;

    for (nanos end = engine->now + duration; engine->now < end;) {
        for (int i = 0; i < workers->count; i++) {
            if (workers->each[i].busy_until <= engine->now)
                ask_for_more(&workers->each[i], workers->reserve);
        }
        sim_settle(workers->sim);

        nanos next = earliest(end, engine_next_tick(engine));
        for (int i = 0; i < workers->count; i++) {
            hear(&workers->each[i], engine->now);
            next = earliest(next, workers->each[i].busy_until);
        }
        engine->now = next;
    }
}

void put_timed(struct peer *peer, const char *tube, const char *tags, int count, int milliseconds)
{
    queue(peer, "use %s", tube);
    for (int i = 0; i < count; i++)
        buffer_printf(&peer->input, "put 1024 0 7200 8%s\r\n%08d\r\n", tags, milliseconds);
    queue(peer, "use default");
    require(!strstr(heard(peer), "_"));
}
