/* A rate is kept as one instant, `rate_used_until`. Each reservation moves it on by one interval,
 * starting from now if it has passed. The next is allowed once it is less than `burst` intervals
 * ahead. (This is the generic cell rate algorithm.) */
#include "policy_limits.h"

#include "engine/lanes.h"
#include "tube_timer.h"

/* Timers fire a little late, and at a high rate that would lose most of each interval. So a
 * reservation this late still counts as on time, and the intervals are stretched to pay for it. */
#define RATE_SLACK (5 * MILLISECOND)

/* Decades, and far from overflowing the clock. */
#define LONGEST_BURST ((nanos)1 << 60)

void policy_count(struct tube *tube, enum policy_counter counter)
{
    for (; tube; tube = lanes_parent(tube)) {
        if (tube->policy)
            tube->policy->counts[counter]++;
    }
}

bool policy_admits(struct tube *tube)
{
    for (const struct tube *bound = tube; bound; bound = lanes_parent(bound)) {
        uint64_t limit = policy_of(bound)->values[POLICY_MAX_JOBS];
        if (limit > 0 && state_counts_total(lanes_counts(bound)) >= limit) {
            policy_count(tube, POLICY_REFUSED);
            return false;
        }
    }
    return true;
}

bool policy_limits_reserved(const struct tube *tube)
{
    while (tube && !policy_of(tube)->values[POLICY_MAX_RESERVED])
        tube = lanes_parent(tube);
    return tube;
}

static nanos slack_of(const struct policy_settings *settings)
{
    return earliest(RATE_SLACK, settings->rate_period / 20);
}

static nanos interval_of(const struct policy_settings *settings)
{
    uint64_t rate = settings->values[POLICY_RATE];
    return (settings->rate_period + slack_of(settings) + rate - 1) / rate;
}

static nanos next_turn(const struct tube *tube)
{
    const struct policy_settings *settings = policy_of(tube);
    uint64_t saved = saturating_sub(settings->values[POLICY_BURST], 1);

    if (!settings->values[POLICY_RATE])
        return 0;
    if (saved == 0)
        return tube->rate_used_until;
    nanos interval = interval_of(settings);
    return elapsed(min(saved, LONGEST_BURST / interval) * interval, tube->rate_used_until);
}

nanos policy_opens_at(const struct tube *tube)
{
    uint64_t limit = tube->policy->settings.values[POLICY_MAX_RESERVED];
    return limit > 0 && lanes_counts(tube)->in_state[JOB_RESERVED] >= limit ? NEVER
                                                                            : next_turn(tube);
}

nanos policy_next_rate_event(const struct engine *engine, const struct tube *tube)
{
    nanos turn = next_turn(tube);
    return turn > engine->now ? turn : tube->rate_used_until + RATE_SLACK + 1;
}

void policy_use_turn(struct engine *engine, struct tube *tube)
{
    for (; tube; tube = lanes_parent(tube)) {
        const struct policy_settings *settings = policy_of(tube);
        if (!settings->values[POLICY_RATE])
            continue;

        /* An idle tube gets no slack, unless the rate is finer than a timer can tell. */
        nanos interval = interval_of(settings), start = tube->rate_used_until;
        if (elapsed(start, engine->now) > slack_of(settings))
            start = engine->now - (interval < MILLISECOND ? slack_of(settings) : 0);
        tube_set_rate_used(engine, tube, start + interval);
    }
}
