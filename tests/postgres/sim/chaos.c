/* Random faults of every kind, under load. FAILOVERS sets the number of seeds. */
#include "world.h"

#include <inttypes.h>
#include <stdlib.h>

enum { SHARES = 2, FAULTS = 25 };

static uint64_t rollbacks;

static int seed_count(void)
{
    const char *count = getenv("FAILOVERS");
    return count ? (int)strtol(count, NULL, 10) : 100;
}

static void heal(void)
{
    world.down_until = world.mishap_odds = 0;
    world.commit_time = 500 * MICROSECOND;
    for (struct host *host = world.hosts; host < world.hosts + HOST_COUNT; host++) {
        if (!host->node.cluster)
            host_start(host);
        host->paused_until = host->cut_off_until = 0;
        host->hint = CLUSTER_PEER_UNKNOWN;
    }
}

/* The promises survive this only if the active server does, until it has written all again. */
static void lose_commits_in_calm(void)
{
    heal();
    world_run(4 * SECOND);
    struct host *active = world_active();
    if (!active)
        return;
    uint64_t before = active->node.state->rollbacks;
    for (int times = 1 + (int)rng_below(&world.rng, 2); times > 0; times--) {
        database_go_back();
        world_run(100 * MILLISECOND + world_draw(10 * MILLISECOND));
    }
    world_run(SECOND);
    rollbacks += active->node.state->rollbacks - before;
}

static void cause_fault(bool loses_commits_at_any_time)
{
    struct host *host = world_active();
    nanos until = world.now + world_draw(6 * SECOND);
    if (!host || rng_one_in(&world.rng, 3))
        host = &world.hosts[rng_below(&world.rng, HOST_COUNT)];

    switch (rng_below(&world.rng, 13)) {
    case 0:
        host_kill(host);
        break;
    case 1:
    case 2:
        *(rng_one_in(&world.rng, 2) ? &host->paused_until : &host->cut_off_until) = until;
        if (rng_one_in(&world.rng, 2)) /* so that it comes back to find itself replaced */
            world_run(until - world.now);
        break;
    case 3:
        if (host->node.cluster && host_runs(host))
            cluster_hand_over(host->node.cluster, rng_one_in(&world.rng, 2) ? "host:1" : NULL);
        host->is_woken = true;
        break;
    case 4:
        world.hosts[rng_below(&world.rng, HOST_COUNT)].hint = rng_below(&world.rng, 3);
        break;
    case 5:
        world.mishap_odds = 2 + rng_below(&world.rng, 50);
        break;
    case 6:
        database_fail_over();
        world.down_until = rng_one_in(&world.rng, 2) ? until : 0;
        break;
    case 7:
        world.commit_time = world_draw(rng_one_in(&world.rng, 3) ? SECOND : 5 * MILLISECOND);
        break;
    case 8:
        database_back_up();
        break;
    case 9:
        if (loses_commits_at_any_time)
            database_go_back();
        else
            lose_commits_in_calm();
        break;
    default:
        heal();
    }
}

static void run_faults(bool loses_commits_at_any_time)
{
    heal();
    world.think_time = (10 + world_draw(100)) * MILLISECOND;
    for (int i = 0; i < FAULTS; i++) {
        world_run(world_draw(rng_one_in(&world.rng, 3) ? 10 * MILLISECOND : 2 * SECOND));
        cause_fault(loses_commits_at_any_time);
    }
    heal();
    world_run(SECOND);
    world.think_time = 0;
    world_run(12 * SECOND);
}

static bool has_converged(void)
{
    const struct host *active = world_active();
    for (const struct host *host = world.hosts; active && host < world.hosts + HOST_COUNT; host++) {
        if ((host != active && !node_is(&host->node, CLUSTER_STANDBY)) ||
            node_digest(&host->node) != node_digest(&active->node))
            return false;
    }
    return active;
}

TEST_EACH(keeps_its_promises, SHARES)
{
    uint64_t acknowledged = 0, promotions = 0, lost_replies = 0, late_calls = 0;
    for (int seed = _i; seed < seed_count(); seed += SHARES) {
        world_begin((uint64_t)seed);
        run_faults(false);
        ck_assert_msg(has_converged(), "seed %d: the servers differ\n%s", seed, world.said);
        clients_audit(&world_active()->node);
        ck_assert_msg(!world.violation, "seed %d: %s\n%s", seed, world.violation, world.said);

        acknowledged += world.acknowledged;
        promotions += world.promotions;
        lost_replies += world.lost_replies;
        late_calls += world.late_calls;
        world_end();
    }
    uint64_t seeds = (uint64_t)seed_count() / SHARES;
    ck_assert_msg(acknowledged > 1000 * seeds && promotions > 2 * seeds && rollbacks > seeds / 2 &&
                      lost_replies > seeds && late_calls > seeds,
                  "too little happened");
}

TEST(converges_whatever_the_database_loses)
{
    for (int seed = 0; seed < seed_count() / 2; seed++) {
        world_begin((uint64_t)seed);
        run_faults(true);
        ck_assert_msg(has_converged(), "seed %d: the servers differ\n%s", seed, world.said);
        world_end();
    }
}

TEST(breaks_its_promises_without_the_fence)
{
    int broken = 0;
    for (int seed = 0; seed < 20; seed++) {
        world_begin((uint64_t)seed);
        world.has_no_fence = true;
        run_faults(false);
        broken += world.violation && strcmp(world.violation, "a server has failed") != 0;
        world_end();
    }
    ck_assert_int_ge(broken, 3);
}
