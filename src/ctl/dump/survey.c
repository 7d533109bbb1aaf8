/* An old server tells neither its lowest id nor its highest, and after a restart with a log they
 * can be anywhere. But it shows the job at the head of each queue, and how many jobs it has. So the
 * search spreads out from those heads, twice as far each round, until one of two things proves it
 * complete: it found as many jobs as there were, or it tried every id that there can be. */
#include "survey.h"

#include "../client/job.h"
#include "../client/request.h"
#include "../client/tubes.h"
#include "../client/yaml.h"
#include "../display/progress.h"

enum { BATCH = 1000 };

struct survey {
    struct client *client;
    struct ids found;
    struct progress progress;
    uint64_t tried;

    /* As of the start. */
    nanos began, uptime;
    uint64_t puts;
    uint64_t highest; /* no job had a higher id; UINT64_MAX until that is known */
};

/* Counts of the server's. Even a refused put may use up an id. */
struct state_counts {
    uint64_t jobs, puts;
};

static struct state_counts take_census(struct client *client)
{
    struct text stats = request_stats(client, NULL);
    return (struct state_counts){stats_jobs(stats, STATE_COUNT), yaml_number(stats, "cmd-put")};
}

static struct ids find_heads(const struct survey *survey)
{
    static const char *const peeks[] = {"peek-ready", "peek-delayed", "peek-buried"};
    struct client *client = survey->client;
    json_t *names = tubes_names(client);
    struct ids heads = {0};

    request_check(client);
    for (size_t i = 0; i < json_array_size(names); i++) {
        client_say(client, "use %s", json_string_value(json_array_get(names, i)));
        for (size_t peek = 0; peek < sizeof peeks / sizeof *peeks; peek++)
            client_say(client, "%s", peeks[peek]);
        request_hear(client, "USING");
        for (size_t peek = 0; peek < sizeof peeks / sizeof *peeks; peek++) {
            struct reply reply;
            if (request_found(client, &reply, "FOUND"))
                ids_add(&heads, reply.number);
        }
    }
    json_decref(names);
    /* Reserved jobs head no queue, but are most likely among the oldest or the newest. */
    ids_add(&heads, 1);
    ids_add(&heads, survey->puts);
    qsort(heads.items, heads.count, sizeof *heads.items, ids_compare);
    return heads;
}

static void try_batch(struct survey *survey, uint64_t first, uint64_t last)
{
    nanos uptime = survey->uptime + elapsed(survey->began, clock_now());

    for (uint64_t id = first; id <= last; id++)
        client_say_id(survey->client, "stats-job", id);
    for (uint64_t id = first; id <= last; id++) {
        struct reply reply;
        struct job job;
        if (!request_found(survey->client, &reply, "OK"))
            continue;
        ids_add(&survey->found, id);
        /* Ids count up from wherever this run of the server began, which is below this job's. */
        job_from_stats(&job, reply.body);
        if (job_is_younger(&job, uptime))
            survey->highest = earliest(survey->highest, id + survey->puts);
    }
    survey->tried += last - first + 1;
    progress_update(&survey->progress, survey->tried, 0);
}

/* Tries the ids within `reach` of a head. True if those were all that there can be. */
static bool try_around(struct survey *survey, const struct ids *heads, uint64_t reach)
{
    uint64_t next = 1;
    bool gapless = true;

    survey->found.count = 0;
    for (size_t i = 0; i < heads->count && next <= survey->highest; i++) {
        uint64_t head = heads->items[i];
        if (head > next + reach) {
            next = head - reach;
            gapless = false;
        }
        for (uint64_t last; next <= (last = earliest(head + reach, survey->highest));) {
            last = earliest(last, next + BATCH - 1);
            try_batch(survey, next, last);
            next = last + 1;
        }
    }
    return gapless && next > survey->highest;
}

struct ids survey_jobs(struct client *client)
{
    struct text stats = request_stats(client, NULL);
    struct survey survey = {
        .client = client,
        .progress = progress_start("ids tried"),
        .began = clock_now(),
        .uptime = yaml_number(stats, "uptime") * SECOND,
        .puts = yaml_number(stats, "cmd-put"),
    };
    survey.highest = client->server.logged ? UINT64_MAX : survey.puts;
    uint64_t reach = stats_jobs(stats, STATE_COUNT) + BATCH;
    struct ids heads = find_heads(&survey);

    for (bool complete = false; !complete; reach *= 2) {
        struct state_counts before = take_census(client);
        complete = try_around(&survey, &heads, reach) || before.jobs == 0;
        /* A job that was found was either counted before, or put since. */
        complete |= survey.found.count >= before.jobs + (take_census(client).puts - before.puts);
    }
    progress_clear(&survey.progress);
    free(heads.items);
    return survey.found;
}
