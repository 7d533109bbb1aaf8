/* Group commit. When replies wait for syncs, the pacer says when the next write should start, and
 * whether the loop should poll in the meantime. It does no I/O. A write is that of a log file
 * with its sync, or a commit in PostgreSQL.
 *
 * It only acts while the log is *saturated*, which means that one write closely follows another.
 * Clients are then likely to send their next change as soon as they have their reply.
 *
 * Gathering. If a write started the moment that the last one ended, it would miss the clients that
 * are just being answered. They would settle into two groups, each of which waits for two syncs. So
 * a write waits until there are as many records as there were last time. It waits for half as long
 * as a write takes, or a little longer while more keep coming.
 *
 * Polling. If writes are fast, falling asleep and waking again is a large part of their time. So
 * the loop stays awake for as long as a write should take. It goes on serving, and never blocks.
 *
 * Either can be a loss: the clients may not come back, or another process may want the processor.
 * It is then left off for many times as long as was lost. */
#pragma once

#include "base/clock.h"

#include <stdbool.h>

struct pacer {
    nanos poll_time; /* the longest that the loop polls for a write; 0 if it may not */

    uint64_t queued, writing; /* records that wait for a write, and that are in the latest one */
    uint64_t expected;        /* how many there were of both when that ended */
    uint64_t queued_last_turn;

    bool is_writing, is_saturated;
    nanos started, ended; /* the latest write */
    nanos last_duration, usual_duration;

    nanos held_since;               /* when the next write could first have started */
    nanos gathers_from, polls_from; /* each is left off until then */
};

static inline void pacer_add_record(struct pacer *pacer)
{
    pacer->queued++;
}

/* Has the next write wait for no more records. */
static inline void pacer_hurry(struct pacer *pacer)
{
    pacer->expected = 0;
}

/* Asked once a turn while a write could start. Either it says that the write starts now, or it sets
 * `retry_at`: the latest time at which to ask again. */
bool pacer_starts_write(struct pacer *pacer, nanos now, nanos *retry_at);
/* Whether or not it has succeeded. */
void pacer_end_write(struct pacer *pacer, nanos now);

bool pacer_polls(const struct pacer *pacer, nanos now);
/* Says how long the loop had to wait for the processor, after it had offered that to others. */
void pacer_add_yield(struct pacer *pacer, nanos duration, nanos now);
