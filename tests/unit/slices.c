/* Work on many jobs comes in bounded steps, and is right whatever happens between them. */

#include "engine/policy.h"
#include "harness/dialogue.h"
#include "harness/faults.h"

#include <stdlib.h>

enum { MANY = 10 * ENGINE_SLICE, MOST_IN_A_TURN = 4 * ENGINE_SLICE };

static long in_state(const struct peer *peer, enum job_state state)
{
    return (long)peer->sim->engine->counts.in_state[state];
}

/* Ticks until `count` jobs are in the state, a few at a time. */
static void tick_until(struct peer *peer, enum job_state state, long count)
{
    while (in_state(peer, state) != count) {
        long before = in_state(peer, state);
        ck_assert_uint_le(engine_next_tick(peer->sim->engine), peer->sim->engine->now);
        engine_tick(peer->sim->engine);
        ck_assert_int_le(labs(in_state(peer, state) - before), MOST_IN_A_TURN);
    }
}

TEST(a_kick_keeps_out_later_jobs_and_holds_up_later_commands)
{
    struct peer *admin = first_peer(), *other = another_peer(admin);
    put_many(admin, MANY, 60);
    slip_in(admin, "kick 99999999\r\nlist-tube-used");
    ck_assert_int_le(in_state(admin, JOB_READY), MOST_IN_A_TURN);
    slip_in(other, "put 0 60 60 0\r\n\r\ndelete 5000\r\nreserve\r\nrelease 1 0 60");
    tick_until(admin, JOB_DELAYED, 2);
    hear_now(admin, test_format("KICKED %d\r\nUSING default", MANY - 1));
}

TEST(a_bounded_kick_takes_the_soonest)
{
    struct peer *admin = first_peer();
    put_many(admin, MANY / 2, 60);
    put_many(admin, MANY / 2, 30);
    tell(admin, test_format("kick %d", MANY / 2 + 1), test_format("KICKED %d", MANY / 2 + 1));
    tell(admin, "peek-delayed", "FOUND 2 6\r\n000002");
}

TEST(a_flush_ends_although_producers_keep_putting)
{
    struct peer *admin = first_peer(), *producer = another_peer(admin);
    long added = 0;

    put_many(admin, MANY / 2, 0);
    put_many(admin, MANY / 2, 60);
    for (slip_in(admin, "flush-tube default"); admin->session.phase == PHASE_IN_TASK; added++) {
        ck_assert_int_lt(added, 100);
        slip_in(producer, "put 0 0 60 0\r\n");
        engine_tick(admin->sim->engine);
    }
    hear_now(admin, test_format("FLUSHED %d", MANY));
    ck_assert_int_gt(added, 1);
    ck_assert_int_eq(in_state(admin, JOB_READY), added);
}

/* A task, and then the end of a group; on a congested log, and where all replies wait. */
TEST_EACH(long_work_waits_for_its_own_commits_and_for_no_others, 4)
{
    enum { BACKLOG = 1 << 20 };
    struct peer *admin = first_peer();
    struct engine *engine = admin->sim->engine;
    struct journal *journal = &admin->sim->journal;

    tell(admin, "put 0 0 60 0 grp:g\r\n", "INSERTED 1");
    for (int id = 2; id < 5 * ENGINE_SLICE; id++)
        tell(admin, "put 0 0 60 0 aft:g\r\n", test_format("INSERTED %d", id));
    sim_use_journal(admin->sim);
    admin->sim->record_padding = 1024;
    *(_i & 1 ? &journal->holds_all_replies : &journal->congested) = true;
    journal->appended += BACKLOG;
    slip_in(admin, _i & 2 ? "delete 1" : "flush-tube default delayed");
    engine_tick(engine);
    ck_assert_int_gt(in_state(admin, JOB_DELAYED), 0);

    /* Producers keep a backlog all along, and yet each commit lets a slice through. */
    for (long left; (left = in_state(admin, JOB_DELAYED)) > 0;) {
        engine->now += SECOND;
        engine_tick(engine);
        ck_assert_int_eq(in_state(admin, JOB_DELAYED), left);

        journal->committed = journal->appended;
        journal->appended += BACKLOG;
        engine->now += SECOND;
        engine_tick(engine);
        ck_assert_int_lt(in_state(admin, JOB_DELAYED), left);
    }
}

TEST(a_flush_finds_jobs_whose_delay_ends_meanwhile)
{
    struct peer *admin = first_peer();
    put_many(admin, MANY, 1);
    slip_in(admin, "flush-tube default");
    admin->sim->engine->now += SECOND;
    hear_now(admin, test_format("FLUSHED %d", MANY));
}

TEST(two_flushes_share_the_jobs)
{
    struct peer *first = first_peer(), *second = another_peer(first);
    put_many(first, MANY, 0);
    slip_in(first, "flush-tube default");
    slip_in(second, "flush-tube default");
    ck_assert_int_eq(strtol(heard(first) + strlen("FLUSHED"), NULL, 10) +
                         strtol(heard(second) + strlen("FLUSHED"), NULL, 10),
                     MANY);
}

TEST(a_task_outlives_its_connection_and_its_tube)
{
    struct peer *admin = first_peer(), *other = another_peer(admin);
    tell(admin, "use doomed", "USING doomed");
    put_many(admin, MANY, 0);
    slip_in(admin, "flush-tube doomed");
    session_close(&admin->session);
    tick_until(other, JOB_READY, 0);
    sim_settle(other->sim);
    tell(other, "stats-tube doomed", "NOT_FOUND");
}

TEST(opposite_moves_end_and_lose_nothing)
{
    struct peer *there = first_peer(), *back = another_peer(there);
    put_many(there, MANY, 0);
    slip_in(there, "move-jobs default b ready 99999999");
    slip_in(back, "move-jobs b default ready 99999999");
    hear_now(there, test_format("MOVED %d", MANY));
    long returned = strtol(heard(back) + strlen("MOVED"), NULL, 10);
    ck_assert_int_gt(returned, 0);
    counts(there, "stats-tube default", "current-jobs-ready", returned);
    counts(there, "stats-tube b", "current-jobs-ready", MANY - returned);
}

TEST(a_departing_client_gives_back_every_job)
{
    struct peer *leaver = first_peer(), *admin = another_peer(leaver);
    put_many(leaver, MANY, 0);
    reserve_many(leaver, MANY);
    slip_in(leaver, "quit");
    ck_assert_int_le(in_state(admin, JOB_READY), MOST_IN_A_TURN);
    slip_in(admin, "list-jobs default reserved 1\r\nlist-connections");
    tick_until(admin, JOB_READY, MANY);
    assert_contains(heard(admin), "  connection: 0\n");
}

TEST(many_delays_and_ttrs_end_together)
{
    struct peer *worker = first_peer();
    put_many(worker, MANY, 1);
    worker->sim->engine->now += SECOND;
    tick_until(worker, JOB_READY, MANY);
    reserve_many(worker, MANY);
    worker->sim->engine->now += 60 * SECOND;
    tick_until(worker, JOB_READY, MANY);
    counts(worker, "stats", "job-timeouts", MANY);
}

TEST(more_waiters_than_a_slice_are_all_served)
{
    struct peer *admin = first_peer();
    put_many(admin, 3 * ENGINE_SLICE, 0);
    tell(admin, "pause-tube default 1", "PAUSED");
    for (int i = 0; i < 3 * ENGINE_SLICE; i++)
        queue(another_peer(admin), "reserve");
    sim_wait(admin->sim, SECOND);
    ck_assert_int_eq(in_state(admin, JOB_RESERVED), 3 * ENGINE_SLICE);
}

TEST(a_policy_reaches_every_job_although_it_is_set_twice_at_once)
{
    struct peer *first = first_peer(), *second = another_peer(first);
    put_many(first, MANY, 0);
    slip_in(first, "set-policy default ttl 5");
    slip_in(second, "set-policy default ttl off");
    hear_now(second, "POLICY_SET");
    ck_assert_ptr_null(first->sim->engine->default_tube->policy);

    slip_in(first, "set-policy default unique on");
    slip_in(second, "reserve-job 9000\r\nrelease 9000 0 1\r\nset-policy default ttl 5");
    hear_now(first, "POLICY_SET\r\nPOLICY_SET");
    tell(first, "put 0 0 60 6\r\n009000\r\nput 0 0 60 6\r\n009999",
         "INSERTED 9000\r\nINSERTED 9999");
    first->sim->engine->now += 5 * SECOND;
    tick_until(first, JOB_READY, 0);
    counts(first, "stats-policy default", "expired", MANY);
}

TEST_EACH(a_change_of_many_rules_takes_effect_whole_or_not_at_all, 2)
{
    struct peer *admin = first_peer(), *other = another_peer(admin);
    struct engine *engine = admin->sim->engine;
    bool disk_is_full = _i;
    int ticks = 0;

    sim_use_journal(admin->sim);
    admin->sim->disk_is_full = disk_is_full;
    queue_many_rules(admin, "set-policies merge", 3 * ENGINE_SLICE, "");
    for (peer_turn(admin); admin->session.phase == PHASE_IN_TASK; ticks++) {
        size_t listed = 0, tubes = engine->tubes_by_name.count;
        for (const struct policy_rule *rule = policy_rule_find_from(engine, 0); rule; listed++)
            rule = policy_rule_find_from(engine, rule->serial + 1);
        ck_assert(listed == 0 || (listed == 3 * ENGINE_SLICE && !disk_is_full));
        engine_tick(engine);
        ck_assert_int_le(labs((long)engine->tubes_by_name.count - (long)tubes), 2 * ENGINE_SLICE);
    }
    ck_assert_int_gt(ticks, 6);
    sim_sync(admin->sim);
    hear_now(admin, disk_is_full ? "OUT_OF_MEMORY" : "POLICY_SET");
    ck_assert_uint_eq(engine->rules.by_name.count, disk_is_full ? 0 : 3 * ENGINE_SLICE);
    counts(other, "stats", "current-tubes", disk_is_full ? 1 : 3 * ENGINE_SLICE + 1);
}

/* sim_stop aborts if anything has leaked. */
TEST(a_server_can_stop_at_any_step_of_a_policy_change)
{
    for (int ticks = 0, is_busy = true; is_busy; ticks++) {
        struct sim sim;
        sim_start(&sim);
        struct peer *first = sim_connect(&sim), *second = sim_connect(&sim);

        queue_many_rules(first, "set-policies merge", ENGINE_SLICE, "t* unique=on dead-letter=d");
        queue_many_rules(second, "check-policies replace", ENGINE_SLICE / 2, "");
        for (int i = 0; i <= ticks; i++)
            is_busy = sim_turn(&sim);
        sim_stop(&sim);
    }
}

TEST_EACH(a_long_policy_text_is_parsed_and_checked_in_slices, 2)
{
    struct peer *admin = first_peer();
    struct engine *engine = admin->sim->engine;
    uint64_t work = engine->work;

    queue_many_rules(admin, "check-policies merge", MANY, _i ? "last ttl=never" : "");
    for (peer_turn(admin); admin->session.phase == PHASE_IN_TASK; engine_tick(engine)) {
        ck_assert_uint_le(engine->work - work, MOST_IN_A_TURN);
        work = engine->work;
    }
    assert_contains(heard(admin), _i ? test_format("BAD_FORMAT line %d: 'never'", MANY + 1)
                                     : test_format("- tube: t%d\n  key: rate\n", MANY - 1));
}

static const char *const reserves[] = {"reserve", "reserve-with-timeout 0"};

TEST_EACH(a_backlog_of_expired_jobs_does_not_hide_another_tube, 2 * ROWS(reserves))
{
    struct peer *worker = first_peer();
    tell(worker, "set-policy default ttl 1", "POLICY_SET");
    put_many(worker, _i < ROWS(reserves) ? 5 * ENGINE_SLICE / 2 : MANY, 0);
    shows(worker, "use b\r\nput 9 0 60 1\r\nb\r\nwatch b\r\nstats-tube b", "total-jobs: 1");
    worker->sim->engine->now += SECOND;
    assert_contains(answer_to(worker, "%s", reserves[_i % ROWS(reserves)]), " 1\r\nb");
}

static const char *const heavy_tasks[] = {"set-policy default unique on", "flush-tube default"};

TEST_EACH(a_slice_takes_fewer_jobs_when_they_are_big, ROWS(heavy_tasks))
{
    struct peer *admin = first_peer();
    struct engine *engine = admin->sim->engine;

    for (int i = 0; i < 64; i++) {
        struct put_outcome outcome;
        struct job *job = client_begin_put(engine, admin->session.client, 1 << 20);
        memset(job->body, i, job->size);
        client_put(engine, admin->session.client, job, NULL, &outcome);
    }
    slip_in(admin, heavy_tasks[_i]);
    ck_assert_int_eq(admin->session.phase, PHASE_IN_TASK);
}

TEST(a_pipeline_gives_way_to_other_clients)
{
    struct peer *producer = first_peer();
    for (int i = 0; i < MANY; i++)
        buffer_add_string(&producer->input, "put 0 0 60 0\r\n\r\n");
    peer_turn(producer);
    ck_assert_int_le(in_state(producer, JOB_READY), MOST_IN_A_TURN);
}

TEST(a_put_that_makes_its_tube_grow_counts_as_more_work)
{
    struct peer *producer = first_peer();
    struct engine *engine = producer->sim->engine;

    put_many(producer, MANY, 0);
    put_many(producer, (int)engine->default_tube->ready.heap.capacity - MANY, 0);
    uint64_t start = engine->work;
    slip_in(producer, "put 0 0 60 0\r\n");
    ck_assert_uint_gt(engine->work - start, 100);
}

TEST(a_long_list_of_connections_comes_whole)
{
    struct peer *admin = first_peer(), *last = NULL;
    for (int i = 1; i < ENGINE_SLICE; i++)
        last = another_peer(admin);
    slip_in(admin, "list-tube-used\r\nlist-connections");
    ck_assert(text_equals(buffer_text(&admin->heard), text_of("USING default\r\n")));
    buffer_free(&admin->heard);
    session_close(&last->session);

    char *body;
    size_t size = strtoul(heard(admin) + strlen("OK"), &body, 10);
    ck_assert_uint_eq(strlen(body + 2), size);
    assert_contains(body, test_format("- id: %d\n", ENGINE_SLICE - 1));
    ck_assert(!strstr(body, test_format("- id: %d\n", ENGINE_SLICE)));
}

TEST(half_a_list_is_never_sent)
{
    struct peer *admin = first_peer();
    for (int i = 1; i < ENGINE_SLICE; i++)
        another_peer(admin);
    slip_in(admin, "list-connections");
    session_end(&admin->session);
    hear_now(admin, "");
}

TEST(a_policy_can_be_gone_before_it_has_reached_a_job)
{
    struct peer *first = first_peer(), *second = another_peer(first);
    put_many(first, MANY, 0);
    sim_use_journal(first->sim);
    slip_in(first, "set-policy default unique on");
    slip_in(second, "set-policy default unique off");
    sim_wait(first->sim, SECOND);
    sim_sync(first->sim);
    hear_now(first, "POLICY_SET");
    shows(first, "stats-policy default", "unique: off");
}

/* Returns a peer that has listed some of its owner's tubes. */
static struct peer *start_listing_tubes(struct peer *owner)
{
    struct peer *lister = another_peer(owner);
    for (int i = 1; i <= MANY; i++)
        buffer_printf(&owner->input, "watch t%d\r\n", i);
    heard(owner);
    slip_in(lister, "list-tubes");
    ck_assert_int_eq(lister->session.phase, PHASE_SLICING);
    return lister;
}

TEST(a_long_list_of_tubes_is_in_order)
{
    struct peer *owner = first_peer(), *lister = start_listing_tubes(owner);
    const char *all = heard(lister);
    ck_assert(strcmp(all, answer_to(owner, "list-tubes-watched")) == 0);
}

TEST(a_list_of_tubes_goes_on_although_they_vanish)
{
    struct peer *owner = first_peer(), *lister = start_listing_tubes(owner);
    struct engine *engine = owner->sim->engine;

    session_close(&owner->session);
    while (engine->departing_count > 0)
        engine_tick(engine);
    slip_in(another_peer(lister), "use last");
    assert_contains(strrchr(heard(lister), '-'), "- last\n");
    tell(lister, "list-tubes", "OK 21\r\n---\n- default\n- last\n");
}

TEST_EACH(a_list_of_tubes_that_is_cut_short_holds_no_tube, 2)
{
    struct peer *owner = first_peer(), *lister = start_listing_tubes(owner);

    if (_i == 0)
        session_end(&lister->session);
    else
        faults_start(&owner->sim->memory, 0, 1);
    hear_now(lister, "");
    session_close(&owner->session);
    sim_settle(owner->sim);
    counts(another_peer(owner), "stats", "current-tubes", 1);
}
