/* The order in which a dump has the jobs that wait for groups. */
#include "../../src/ctl/dump/held.h"
#include "support/rng.h"
#include "support/scope.h"
#include "support/test.h"

enum { JOBS = 300, GROUPS = 40, NONE = GROUPS };

static void add_job(struct held_jobs *held, uint64_t id, unsigned group, unsigned after)
{
    struct job job = {.id = id};

    if (group != NONE)
        job_set_text(&job, DETAIL_GROUP, text_of(test_format("g%u", group)));
    job_set_text(&job, DETAIL_AFTER, text_of(test_format("g%u", after)));
    held_add(held, &job);
}

/* A job waits only for a group with a lower number than its own, so there is no cycle. */
TEST_EACH(every_job_follows_all_members_of_its_group, 5)
{
    struct rng rng = {_i};
    struct held_jobs held = {0};
    unsigned group[JOBS], after[JOBS], unwritten[GROUPS + 1] = {0};
    bool written[JOBS] = {0};

    for (int id = 0; id < JOBS; id++) {
        after[id] = rng_below(&rng, GROUPS);
        group[id] = after[id] + 1 + rng_below(&rng, GROUPS - after[id]);
        unwritten[group[id]]++;
        add_job(&held, id, group[id], after[id]);
    }
    struct ids order = held_finish(&held);
    ck_assert_uint_eq(order.count, JOBS);
    for (size_t i = 0; i < order.count; i++) {
        uint64_t id = order.items[i];
        ck_assert(!written[id] && unwritten[after[id]] == 0);
        written[id] = true;
        unwritten[group[id]]--;
    }
    free(order.items);
}

TEST(a_cycle_loses_no_job)
{
    struct held_jobs held = {0};

    add_job(&held, 1, 0, 1);
    add_job(&held, 2, 1, 0);
    struct ids order = held_finish(&held);
    ck_assert_uint_eq(order.count, 2);
    ck_assert_uint_eq(order.items[0] * order.items[1], 2);
    free(order.items);
}
