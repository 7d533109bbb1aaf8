/* Scenarios that only make sense with a log. */
#include "scenarios.h"

#include "util.h"

#include <math.h>

enum { SAMPLE_JOBS = 10000 };

void restart(struct trial *trial)
{
    unsigned count = trial->row->count;
    fill(trial, count, trial->row->plan);
    server_stop(&trial->server);

    trial_begin(trial);
    trial->cpu_at_start = 0;
    server_resume(&trial->server);
    trial->talk = wire_open(&trial->server.plain);
    trial_expect(trial, "current-jobs-ready", count);
    trial_end_counting(trial, count);

    drain(trial, SAMPLE_JOBS, NULL);
}

void compaction(struct trial *trial)
{
    unsigned count = trial->row->count;
    fill(trial, count, (struct plan){.tube = "backlog"});
    trial->figures[LIVE_DATA] = (double)count * (double)trial->load.ledger.body_size;

    trial_probe(trial);
    trial_begin(trial);
    load_hire(&trial->load, trial->row->plan);
    for (double end = now() + 4 * trial->settings->seconds; now() < end;) {
        load_run_for(&trial->load, 0.05);
        trial->figures[PEAK_DISK] = fmax(trial->figures[PEAK_DISK], server_disk());
    }
    trial_end(trial);

    drain(trial, SAMPLE_JOBS, "backlog");
}
