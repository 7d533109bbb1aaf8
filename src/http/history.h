/* The last ten minutes of the server and of some tubes, so that charts are full when a page opens.
 *
 * A sample is taken every second, into rings of a fixed size, of which HISTORY_TUBES are for tubes.
 * A free ring goes to one of the oldest few hundred tubes, other than lanes, once that has had
 * jobs. It is free again after ten quiet minutes. A tube that a page asks about always gets a ring,
 * if need be the one that was asked about longest ago. Rings know their tubes by name, and so keep
 * none alive. */
#pragma once

#include "protocol/service.h"

#include <ev.h>

enum {
    HISTORY_SAMPLES = 600,
    HISTORY_TUBES = 64,
    /* A sample's figures: the jobs in each state, by enum job_state, and then two counters. */
    HISTORY_LEVELS = JOB_STATE_COUNT,
    HISTORY_PUTS = HISTORY_LEVELS, /* since the sample before */
    HISTORY_DELETES,
    HISTORY_FIGURES,
    HISTORY_COUNTERS = HISTORY_FIGURES - HISTORY_LEVELS,
};

/* Samples are numbered from 0, and sample n is at n % HISTORY_SAMPLES. */
struct series {
    char tube[NAME_MAX_LENGTH + 1]; /* empty for the server's, and for one that is free */
    uint64_t first;                 /* its first sample */
    uint64_t last_busy;             /* the last sample with a figure that is not 0 */
    nanos last_asked;
    uint64_t totals[HISTORY_COUNTERS];
    uint32_t samples[HISTORY_SAMPLES][HISTORY_FIGURES];
};

struct history {
    struct ev_loop *loop;
    struct service *service;
    ev_timer timer;
    uint64_t count;               /* of samples taken */
    nanos times[HISTORY_SAMPLES]; /* since the service started */
    struct series server;
    struct series tubes[HISTORY_TUBES];
};

/* `history` must be all zero. */
void history_start(struct history *history, struct ev_loop *loop, struct service *service);
void history_stop(struct history *history);
