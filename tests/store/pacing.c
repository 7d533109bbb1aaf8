/* Group commit and polling, with clients and a disk that take simulated time. */
#include "steps.h"

#define STEP (10 * MICROSECOND)
#define FAST (100 * MICROSECOND)
#define SLOW (2 * MILLISECOND)

enum { MOST_CLIENTS = 8 };

struct traffic {
    nanos sync_time;
    int clients;      /* each has one put at a time under way */
    nanos think_time; /* between a reply and the next put; each client takes a step longer */
    nanos jitter;     /* and up to this much longer, at random */
};

struct totals {
    uint64_t puts, syncs;
    nanos waited, awake; /* by all puts for their replies; and by the loop */
};

static struct machine *start_machine(bool spins)
{
    static struct machine machine;
    sim_reset(1);
    machine = machine_new(0, 1 << 20);
    machine.config.spins = spins;
    assert_starts(&machine);
    machine_idle(&machine, SECOND);
    return &machine;
}

static struct totals run(struct machine *machine, struct traffic traffic, nanos duration)
{
    const struct journal *journal = machine->journal;
    struct totals totals = {.syncs = -sim.log_syncs};
    uint64_t awaited[MOST_CLIENTS] = {0};
    nanos next_put[MOST_CLIENTS] = {0}, sync_ends = NEVER;

    for (nanos time = 0; time < duration; time += STEP, machine_pass_time(machine, STEP)) {
        for (int i = 0; i < traffic.clients; i++) {
            if (awaited[i] == 0 && next_put[i] <= time) {
                machine_put(machine, 10);
                awaited[i] = journal->appended;
            }
        }
        if (sync_ends <= time) {
            while (sim_run_thread())
                continue;
            sync_ends = NEVER;
        }
        machine_turn(machine);
        if (sync_ends == NEVER && sim_has_request())
            sync_ends = time + traffic.sync_time;

        for (int i = 0; i < traffic.clients; i++) {
            if (awaited[i] > journal->committed) {
                totals.waited += STEP;
            } else if (awaited[i] > 0) {
                awaited[i] = 0;
                next_put[i] = time + traffic.think_time + (nanos)i * STEP +
                              rng_next(&sim.rng) % (traffic.jitter + 1);
                totals.puts++;
            }
        }
        totals.awake += store_next_turn(machine->store) <= machine->engine->now ? STEP : 0;
    }
    totals.syncs += sim.log_syncs;
    return totals;
}

static struct totals run_alone(bool spins, struct traffic traffic, nanos duration)
{
    struct machine *machine = start_machine(spins);
    struct totals totals = run(machine, traffic, duration);
    ck_assert(machine_stop(machine));
    return totals;
}

TEST_EACH(clients_that_come_straight_back_share_one_sync, 2)
{
    struct totals totals =
        run_alone(_i, (struct traffic){SLOW, 8, .think_time = 200 * MICROSECOND}, SECOND / 4);
    ck_assert_uint_gt(totals.syncs, 90);
    ck_assert_uint_gt(totals.puts, 7 * totals.syncs);
    ck_assert_uint_lt(totals.awake, SECOND / 4 / 20);
}

TEST_EACH(a_lone_client_waits_for_nothing_but_its_sync, 4)
{
    nanos sync_time = _i / 2 ? SLOW : FAST;
    struct totals totals =
        run_alone(_i % 2, (struct traffic){sync_time, 1, .think_time = STEP}, 100 * sync_time);
    ck_assert_uint_gt(totals.puts, 80);
    ck_assert_uint_le(totals.waited, (totals.puts + 1) * sync_time);
}

/* A put that comes at any time to a busy disk waits for half a sync, and then for its own. */
TEST(little_is_lost_on_clients_that_do_not_come_straight_back)
{
    struct totals totals =
        run_alone(true, (struct traffic){SLOW, 8, .jitter = 8 * SLOW}, 2 * SECOND);
    ck_assert_uint_lt(totals.waited / totals.puts, SLOW / 100 * 155);
}

TEST(the_loop_polls_only_for_a_fast_and_busy_disk)
{
    const nanos duration = 50 * MILLISECOND;
    ck_assert_uint_gt(
        run_alone(true, (struct traffic){FAST, 1, .think_time = STEP}, duration).awake,
        duration / 10 * 9);
    ck_assert_uint_eq(
        run_alone(false, (struct traffic){FAST, 1, .think_time = STEP}, duration).awake, 0);
    ck_assert_uint_eq(
        run_alone(true, (struct traffic){SLOW, 1, .think_time = STEP}, duration).awake, 0);
    ck_assert_uint_eq(
        run_alone(true, (struct traffic){FAST, 1, .think_time = MILLISECOND}, duration).awake, 0);
}

TEST(it_stops_polling_when_the_disk_hangs_or_the_processor_is_wanted)
{
    struct machine *machine = start_machine(true);
    struct traffic traffic = {FAST, 1, .think_time = STEP},
                   hanging = {SECOND, 1, .think_time = STEP};
    ck_assert_uint_gt(run(machine, traffic, 5 * MILLISECOND).awake, 4 * MILLISECOND);
    ck_assert_uint_le(run(machine, hanging, 50 * MILLISECOND).awake, MILLISECOND / 2);

    ck_assert_uint_gt(run(machine, traffic, 5 * MILLISECOND).awake, 4 * MILLISECOND);
    sim.yield_time = 3 * MILLISECOND;
    ck_assert_uint_le(run(machine, traffic, 50 * MILLISECOND).awake, 5 * STEP);
    ck_assert(machine_stop(machine));
}
