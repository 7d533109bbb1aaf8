#include "wal/pacer.h"

/* A write that usually takes less is too short to wait for with a timer, which counts in ms. */
#define SHORT_WRITE (400 * MICROSECOND)
/* The longest that a write waits for clients to come back, and for records that keep coming. */
#define GATHER_TIME (2 * MILLISECOND)
#define STREAM_TIME (500 * MICROSECOND)

enum {
    /* So at most about 5% of the time is lost. */
    REST_PER_LOSS = 20,
    /* One in this many records is not waited for. */
    STRAGGLER_SHARE = 16,
};

static nanos rest_until(nanos loss, nanos now)
{
    return now + earliest(REST_PER_LOSS * loss, SECOND);
}

static bool can_poll(const struct pacer *pacer, nanos now)
{
    return pacer->is_saturated && pacer->usual_duration < pacer->poll_time &&
           now >= pacer->polls_from;
}

/* 0 if it is not gathering. */
static nanos gathers_until(const struct pacer *pacer)
{
    bool gathers = pacer->is_saturated && pacer->ended >= pacer->gathers_from &&
                   pacer->queued < pacer->expected - pacer->expected / STRAGGLER_SHARE &&
                   (pacer->usual_duration >= SHORT_WRITE || can_poll(pacer, pacer->ended));
    return gathers ? pacer->ended + earliest(pacer->usual_duration / 2, GATHER_TIME) : 0;
}

static void start_write(struct pacer *pacer, nanos now)
{
    if (gathers_until(pacer) > 0)
        pacer->gathers_from = rest_until(now - pacer->held_since, now);
    pacer->is_saturated = pacer->held_since - pacer->ended < pacer->usual_duration;
    pacer->is_writing = true;
    pacer->started = now;
    pacer->writing = pacer->queued;
    pacer->queued = pacer->queued_last_turn = 0;
}

bool pacer_starts_write(struct pacer *pacer, nanos now, nanos *retry_at)
{
    if (pacer->queued_last_turn == 0)
        pacer->held_since = now;
    bool keeps_coming = pacer->queued > pacer->queued_last_turn &&
                        pacer->queued < pacer->expected && now < pacer->held_since + STREAM_TIME;
    pacer->queued_last_turn = pacer->queued;

    if (keeps_coming || now < gathers_until(pacer)) {
        *retry_at = keeps_coming ? now : gathers_until(pacer);
        return false;
    }
    start_write(pacer, now);
    return true;
}

void pacer_end_write(struct pacer *pacer, nanos now)
{
    /* One slow write is no trend. */
    pacer->usual_duration = earliest(now - pacer->started, pacer->last_duration);
    pacer->last_duration = now - pacer->started;
    pacer->expected = pacer->writing + pacer->queued;
    pacer->is_writing = false;
    pacer->ended = now;
}

bool pacer_polls(const struct pacer *pacer, nanos now)
{
    return can_poll(pacer, now) &&
           now < (pacer->is_writing ? pacer->started + pacer->poll_time : gathers_until(pacer));
}

void pacer_add_yield(struct pacer *pacer, nanos duration, nanos now)
{
    if (duration > pacer->poll_time)
        pacer->polls_from = rest_until(duration, now);
}
