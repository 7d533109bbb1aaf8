/* Lanes: fair shares of worker time, and how the parent's commands and limits cover them. */
#include "engine/lanes.h"
#include "harness/workers.h"

static struct peer *peer_with_lanes(void)
{
    struct peer *peer = first_peer();
    tell(peer, "set-policy mail lanes on\r\nwatch mail\r\nignore default",
         "POLICY_SET\r\nWATCHING 2\r\nWATCHING 1");
    return peer;
}

static void put_in(struct peer *peer, const char *tube, const char *numbers)
{
    assert_contains(answer_to(peer, "use %s\r\nput %s 60 0\r\n\r\nuse default", tube, numbers),
                    "INSERTED");
}

static double seconds_worked(const struct peer *peer, const char *tube)
{
    return (double)lanes_time_worked(tube_find(peer->sim->engine, text_of(tube))) / SECOND;
}

#define assert_within_a_tenth(actual, expected)                                                    \
    ck_assert_double_eq_tol((actual) / (expected), 1, 0.1)

static const struct {
    int workers, weight_of_a, ms_in_a, ms_in_b;
} contests[] = {
    {1, 1, 20, 20},   {1, 3, 20, 20},   {8, 1, 2000, 20},
    {1, 1, 2000, 20}, {8, 4, 2000, 20}, {16, 5, 40, 4000},
};

TEST_EACH(busy_lanes_get_worker_time_by_weight, ROWS(contests))
{
    struct peer *admin = peer_with_lanes();
    struct workers workers = workers_start(admin, contests[_i].workers, "watch mail", "reserve");
    int total_ms = contests[_i].workers * 60000;

    answer_to(admin, "set-policy mail/a weight %d", contests[_i].weight_of_a);
    put_timed(admin, "mail/a", "", total_ms / contests[_i].ms_in_a, contests[_i].ms_in_a);
    put_timed(admin, "mail/b", "", total_ms / contests[_i].ms_in_b, contests[_i].ms_in_b);
    workers_run(&workers, 60 * SECOND);
    assert_within_a_tenth(seconds_worked(admin, "mail/a") / seconds_worked(admin, "mail/b"),
                          contests[_i].weight_of_a);
}

TEST(a_newcomer_goes_next_but_has_saved_up_nothing)
{
    struct peer *admin = peer_with_lanes();
    struct workers workers = workers_start(admin, 1, "watch mail", "reserve");

    tell(admin, "use mail/idle", "USING mail/idle");
    put_timed(another_peer(admin), "mail/flood", "", 5000, 10);
    workers_run(&workers, 20 * SECOND + 1);
    put_timed(another_peer(admin), "mail/idle", "", 5000, 10);
    workers_run(&workers, 20 * MILLISECOND);
    counts(admin, "stats-tube mail/idle", "cmd-delete", 1);
    workers_run(&workers, 10 * SECOND);
    assert_within_a_tenth(seconds_worked(admin, "mail/idle"), 5);
}

/* Also beside a backlog that is less urgent, and so never competed with the lane. */
TEST_EACH(time_that_no_other_lane_wanted_is_not_held_against_a_lane, 2)
{
    struct peer *admin = peer_with_lanes();

    tell(admin, "set-policy mail/acme max-jobs 9", "POLICY_SET"); /* so that it is never freed */
    put_in(admin, "mail/acme", "0 0");
    put_in(admin, "mail/background", _i ? "9 0" : "9 999");
    tell(admin, "reserve", "RESERVED 1 0\r\n");
    sim_wait(admin->sim, 50 * SECOND);
    tell(admin, "delete 1", "DELETED");

    for (int i = 0; i < 10; i++)
        put_in(admin, "mail/flood", "0 0");
    tell(admin, "reserve", "RESERVED 3 0\r\n");
    put_in(admin, "mail/acme", "0 0");
    tell(admin, "reserve", "RESERVED 13 0\r\n");
}

TEST(a_stream_of_newcomers_does_not_starve_a_busy_lane)
{
    struct peer *admin = peer_with_lanes();
    struct workers workers = workers_start(admin, 1, "watch mail", "reserve");

    put_timed(admin, "mail/flood", "", 1000, 10);
    for (int i = 0; i < 400; i++) {
        if (lanes_count(tube_find(admin->sim->engine, text_of("mail"))) < 4)
            put_timed(admin, test_format("mail/%d", i), "", 1, 10);
        workers_run(&workers, 10 * MILLISECOND);
    }
    ck_assert_double_gt(seconds_worked(admin, "mail/flood"), 0.4);
}

TEST(urgent_jobs_go_first_and_do_not_upset_the_shares_of_the_rest)
{
    struct peer *admin = peer_with_lanes();
    struct workers workers = workers_start(admin, 1, "watch mail", "reserve");

    put_timed(admin, "mail/slow", "", 100, 500);
    put_timed(admin, "mail/quick", "", 5000, 5);
    tell(admin, "use mail/urgent", "USING mail/urgent");
    for (int second = 0; second < 100; second++) {
        answer_to(admin, "put 0 0 60 3\r\n800");
        workers_run(&workers, SECOND);
    }
    assert_within_a_tenth(seconds_worked(admin, "mail/urgent"), 80);
    assert_within_a_tenth(seconds_worked(admin, "mail/slow"), seconds_worked(admin, "mail/quick"));
}

TEST(the_standard_commands_cover_the_lanes_and_the_added_ones_do_not)
{
    struct peer *peer = peer_with_lanes();
    put_in(peer, "mail/a", "5 90");
    put_in(peer, "mail/b", "5 30");
    put_in(peer, "mail/b/c", "4 0");
    put_in(peer, "mail/a", "3 0");
    put_in(peer, "mail", "9 0");
    tell(peer, "use mail\r\npeek-delayed\r\npeek-ready",
         "USING mail\r\nFOUND 2 0\r\n\r\nFOUND 4 0\r\n");
    reserve_many(peer, 2);
    tell(peer, "bury 3 0\r\nbury 4 0\r\npeek-buried", "BURIED\r\nBURIED\r\nFOUND 3 0\r\n");
    shows(peer, "stats-tube mail",
          "current-jobs-ready: 1\ncurrent-jobs-reserved: 0\ncurrent-jobs-delayed: 2\n"
          "current-jobs-buried: 2\ntotal-jobs: 5");

    tell(peer, "kick-tube mail buried 9\r\nflush-tube mail", "KICKED 0\r\nFLUSHED 1");
    tell(peer, "kick 1\r\npeek-buried", "KICKED 1\r\nFOUND 4 0\r\n");
    tell(peer, "kick 9\r\nkick 9\r\nkick 9", "KICKED 1\r\nKICKED 2\r\nKICKED 0");
    shows(peer, "list-lanes mail 9", "- name: mail\n  weight: 1\n  ready: 0");
    shows(peer, "list-lanes mail 9", "- name: mail/a\n  weight: 1\n  ready: 2");
}

TEST(a_list_of_lanes_has_each_once_whatever_the_size_of_a_page)
{
    struct peer *peer = peer_with_lanes();
    for (int i = 0; i < 50; i++)
        put_in(peer, test_format("mail/%d", i), "0 0");
    for (int size = 1; size <= 64; size *= 4) {
        long long cursor = 0, count = 0;
        do {
            const char *page = answer_to(peer, "list-lanes mail %d %lld", size, cursor);
            cursor = number_in(page, "next");
            for (; (page = strstr(page, "- name: ")); page++)
                count++;
        } while (cursor > 0);
        ck_assert_int_eq(count, 51);
    }
}

static const struct {
    const char *closing, *opening;
    int seconds;
} gates[] = {
    {"pause-tube mail 10", "list-tube-used", 10},
    {"pause-tube mail 10", "pause-tube mail 0", 0},
    {"set-policy mail max-reserved 1\r\nreserve-job 1", "delete 1", 0},
    {"set-policy mail rate 1/9\r\nreserve-job 1", "list-tube-used", 10},
};

/* In turn: a watcher of the parent, of the lane, and of the lane with an index. */
TEST_EACH(the_parent_holds_back_its_lanes_and_lets_them_go, 3 * ROWS(gates))
{
    struct peer *admin = peer_with_lanes(), *worker = another_peer(admin);
    put_in(admin, "mail/a", "0 999");
    answer_to(admin, "%s", gates[_i / 3].closing);
    put_in(admin, "mail/b", "0 0");

    answer_to(worker, "watch %s", _i % 3 == 0 ? "mail" : _i % 3 == 1 ? "mail/b" : "mail/b 2");
    tell(worker, "reserve-with-timeout 0\r\nreserve", "TIMED_OUT");
    answer_to(admin, "%s", gates[_i / 3].opening);
    sim_wait(admin->sim, gates[_i / 3].seconds * SECOND);
    hear_now(worker, "RESERVED 2 0\r\n");
}

TEST(limits_on_the_parent_bound_the_total_and_those_on_a_pattern_each_lane)
{
    struct peer *peer = peer_with_lanes();
    tell(peer,
         "set-policy mail max-jobs 5 max-reserved 2 ttl 99\r\nset-policy mail/* max-reserved 1",
         "POLICY_SET\r\nPOLICY_SET");
    for (int i = 0; i < 5; i++)
        put_in(peer, i < 3 ? "mail/a" : i == 3 ? "mail/b" : "mail/c", "0 0");
    tell(peer, "use mail/d\r\nput 0 0 60 0\r\n", "USING mail/d\r\nOUT_OF_MEMORY");
    tell(peer, "reserve-batch 9", "RESERVED_BATCH 2\r\nRESERVED 1 0\r\n\r\nRESERVED 4 0\r\n");
    shows(peer, "describe-job 5", "blocked-by: max-reserved");
    shows(peer, "stats-policy mail/a", "max-jobs: off\nmax-reserved: 1\nrate: off\nttl: 99");
    counts(peer, "stats-policy mail", "refused", 1);
}

TEST(a_lane_wins_over_its_parent_which_wins_over_a_wider_pattern)
{
    struct peer *peer = peer_with_lanes();
    answer_to(peer, "set-policy * backoff 1 backoff-max 1 max-attempts 1 max-jobs 7\r\n"
                    "set-policy mail backoff 2 backoff-max 2 max-jobs 99\r\n"
                    "set-policy mail/* backoff 3");
    shows(peer, "stats-policy mail/x",
          "max-attempts: 1\ndead-letter: off\nbackoff: 3\nbackoff-max: 2\nmax-jobs: 7");
}

TEST(a_poller_waits_for_the_next_turn_of_any_lane)
{
    struct peer *peer = peer_with_lanes();
    tell(peer, "set-policy mail/* rate 2", "POLICY_SET");
    put_in(peer, "mail/a", "0 0");
    put_in(peer, "mail/a", "0 0");
    tell(peer, "reserve\r\nreserve-with-timeout 0", "RESERVED 1 0\r\n");
    hear_after(peer, 502500 * MICROSECOND, "RESERVED 2 0\r\n");
}

TEST(lanes_come_and_go_with_the_policy_and_do_not_nest)
{
    struct peer *admin = first_peer(), *worker = another_peer(admin);
    for (int i = 0; i < 2 * ENGINE_SLICE; i++)
        queue(admin, "use a/b/%d\r\nput 0 0 60 0\r\n", i);
    answer_to(admin, "use default");
    tell(worker, "watch a/b\r\nreserve", "WATCHING 2");
    tell(admin, "set-policy a/b lanes on", "POLICY_SET");
    assert_contains(heard(worker), "RESERVED");
    counts(admin, "stats-tube a/b", "current-jobs-ready", 2 * ENGINE_SLICE - 1);

    tell(admin, "set-policy a lanes on", "POLICY_SET");
    counts(admin, "stats-tube a", "current-jobs-ready", 2 * ENGINE_SLICE - 1);
    counts(admin, "stats-tube a/b", "current-jobs-ready", 0);
    tell(admin, "set-policy a lanes off", "POLICY_SET");
    counts(admin, "stats-tube a/b", "current-jobs-reserved", 1);
    tell(admin, "set-policy a/b lanes off\r\nstats-tube a", "POLICY_SET\r\nNOT_FOUND");
    tell(worker, "reserve-with-timeout 0", "TIMED_OUT");
}

TEST(choosing_a_job_does_not_look_at_every_lane)
{
    struct peer *peer = peer_with_lanes();
    for (int i = 0; i < 5000; i++)
        queue(peer, "use mail/%d\r\nput 0 0 60 0\r\n", i);
    heard(peer);
    uint64_t before = peer->sim->engine->work;
    reserve_many(peer, 100);
    ck_assert_uint_lt(peer->sim->engine->work - before, 100 * 10);
}
