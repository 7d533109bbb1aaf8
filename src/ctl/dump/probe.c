/* Finds the jobs on a 1.x server by trying ids.
 *
 * Such a server tells neither its lowest id nor its highest, and after a restart with a log they
 * can be anywhere. But it shows the job at the head of each queue, and how many jobs it has. So the
 * search spreads out from those heads, twice as far each round, until one of two things proves it
 * complete: it found as many jobs as there were, or it tried every id that there can be. */
#include "probe.h"

#include "../client/job.h"
#include "../client/request.h"
#include "../client/tubes.h"
#include "../client/yaml.h"
#include "../display/progress.h"

/* Few, since each tube's replies bring three bodies. */
enum { TUBES_AT_ONCE = 100 };

struct probe {
    struct client *client;
    struct ids found;
    struct progress progress;
    uint64_t tried;

    /* As of the start. */
    nanos began, uptime;
    uint64_t puts;
    uint64_t highest; /* no job had a higher id; UINT64_MAX until that is known */
};

/* From the server's stats. `puts` includes refused ones, since they may use up an id too. */
struct totals {
    uint64_t jobs, puts;
};

static struct totals read_totals(struct client *client)
{
    struct text stats = request_stats(client, NULL);
    return (struct totals){stats_jobs(stats, ANY_STATE), yaml_number(stats, "cmd-put")};
}

static void add_heads(struct client *client, char **tubes, size_t count, struct ids *heads)
{
    enum { PEEKS = 3 };

    for (size_t i = 0; i < count; i++)
        client_queue(client, "use %s\r\npeek-ready\r\npeek-delayed\r\npeek-buried", tubes[i]);
    for (size_t i = 0; i < count; i++) {
        request_expect(client, "USING");
        for (int peek = 0; peek < PEEKS; peek++) {
            struct reply reply;
            if (request_found(client, &reply, "FOUND"))
                ids_add(heads, reply.number);
        }
    }
}

static struct ids find_heads(const struct probe *probe)
{
    struct tubes tubes = tubes_list(probe->client);
    struct ids heads = {0};

    request_check(probe->client);
    for (size_t i = 0; i < tubes.count; i += TUBES_AT_ONCE)
        add_heads(probe->client, tubes.names + i, min(tubes.count - i, TUBES_AT_ONCE), &heads);
    tubes_free(&tubes);
    /* Reserved jobs head no queue, but are most likely among the oldest or the newest. */
    ids_add(&heads, 1);
    ids_add(&heads, probe->puts);
    qsort(heads.items, heads.count, sizeof *heads.items, ids_compare);
    return heads;
}

static void try_batch(struct probe *probe, uint64_t first, uint64_t last)
{
    nanos uptime = probe->uptime + elapsed(probe->began, clock_now());

    for (uint64_t id = first; id <= last; id++)
        client_queue_id(probe->client, "stats-job", id);
    for (uint64_t id = first; id <= last; id++) {
        struct reply reply;
        struct job job;
        if (!request_found(probe->client, &reply, "OK"))
            continue;
        ids_add(&probe->found, id);
        /* A job that was put since the server started limits the highest id: that is at most `puts`
         * further on. */
        job_from_stats(&job, reply.body);
        if (job_is_younger(&job, uptime))
            probe->highest = min(probe->highest, id + probe->puts);
    }
    probe->tried += last - first + 1;
    progress_update(&probe->progress, probe->tried, 0);
}

/* Tries the ids within `reach` of a head. True if those were all that there can be. */
static bool try_around(struct probe *probe, const struct ids *heads, uint64_t reach)
{
    uint64_t next = 1;
    bool gapless = true;

    probe->found.count = 0;
    for (size_t i = 0; i < heads->count && next <= probe->highest; i++) {
        uint64_t head = heads->items[i];
        if (head > next + reach) {
            next = head - reach;
            gapless = false;
        }
        for (uint64_t last; next <= (last = min(head + reach, probe->highest));) {
            last = min(last, next + BATCH_SIZE - 1);
            try_batch(probe, next, last);
            next = last + 1;
        }
    }
    return gapless && next > probe->highest;
}

struct ids probe_job_ids(struct client *client)
{
    struct text stats = request_stats(client, NULL);
    struct probe probe = {
        .client = client,
        .progress = progress_start("ids tried"),
        .began = clock_now(),
        .uptime = yaml_number(stats, "uptime") * SECOND,
        .puts = yaml_number(stats, "cmd-put"),
    };
    probe.highest = client->server.logged ? UINT64_MAX : probe.puts;
    uint64_t reach = stats_jobs(stats, ANY_STATE) + BATCH_SIZE;
    struct ids heads = find_heads(&probe);

    for (bool complete = false; !complete; reach *= 2) {
        struct totals before = read_totals(client);
        complete = try_around(&probe, &heads, reach) || before.jobs == 0;
        /* Every job that was found existed before the round or was put during it. If that many were
         * found, none was missed. */
        complete |= probe.found.count >= before.jobs + (read_totals(client).puts - before.puts);
    }
    progress_clear(&probe.progress);
    free(heads.items);
    return probe.found;
}
