/* When a standby takes over, when it must not, and what it needs from the log. Times are simulated,
 * so they are the same on any machine. */
#include "../../../src/store/store.h"
#include "world.h"

static struct host *const first = &world.hosts[0], *const second = &world.hosts[1],
                          *const third = &world.hosts[2];

static void begin(uint64_t seed, bool is_busy)
{
    world_begin(seed);
    host_start(first);
    world_run_until_active(first);
    host_start(second);
    world.think_time = is_busy ? 20 * MILLISECOND : 0;
    world_run(SECOND + world_draw(SECOND));
}

static void end(void)
{
    ck_assert_ptr_nonnull(world_active());
    clients_audit(&world_active()->node);
    ck_assert_msg(!world.violation, "%s\n%s", world.violation, world.said);
    world_end();
}

TEST_EACH(takes_over_soon_after_a_kill, 4)
{
    begin((uint64_t)_i, _i % 2);
    host_kill(first);
    second->hint = CLUSTER_PEER_GONE;
    ck_assert_uint_lt(world_run_until_active(second), 400 * MILLISECOND);
    end();
}

TEST_EACH(takes_over_after_silence, 4)
{
    begin((uint64_t)_i, _i % 2);
    first->paused_until = NEVER;
    ck_assert_uint_lt(world_run_until_active(second), 1600 * MILLISECOND);
    end();
}

TEST(takes_over_from_a_server_that_has_lost_only_the_database)
{
    begin(1, true);
    first->cut_off_until = NEVER;
    second->hint = CLUSTER_PEER_REACHABLE;
    nanos taken = world_run_until_active(second);
    ck_assert(taken > 4 * SECOND && taken < 6 * SECOND);
    end();
}

TEST(takes_over_soon_from_its_own_earlier_run)
{
    begin(1, true);
    host_kill(second);
    host_kill(first);
    host_start(first);
    ck_assert_uint_lt(world_run_until_active(first), 500 * MILLISECOND);
    end();
}

TEST_EACH(hands_over_at_once_to_the_server_that_is_named, 4)
{
    begin((uint64_t)_i, _i % 2);
    ck_assert(!cluster_has_successor(first->node.cluster, "host:2"));
    host_start(third);
    world_run(SECOND);
    ck_assert(cluster_has_successor(first->node.cluster, "host:2"));
    cluster_hand_over(first->node.cluster, "host:2");
    ck_assert_uint_lt(world_run_until_active(third), 40 * MILLISECOND);
    end();
}

TEST(a_handover_to_a_server_that_has_died_falls_to_another)
{
    begin(1, true);
    host_kill(second);
    cluster_hand_over(first->node.cluster, "host:1");
    world_run(SECOND);
    ck_assert_ptr_eq(world_active(), first);
    ck_assert_uint_eq(database_epoch(), 2);
    end();
}

enum trouble { SLOW_COMMITS, FREEZE, OUTAGE, SLOW_NETWORK, PAUSED_STANDBY, NONE, TROUBLE_COUNT };

/* Not even while the link between the servers is refused. */
TEST_EACH(does_not_unseat_a_healthy_server, 4 * TROUBLE_COUNT)
{
    begin((uint64_t)_i, _i / TROUBLE_COUNT % 2);
    enum trouble trouble = _i % TROUBLE_COUNT;
    second->hint = _i / TROUBLE_COUNT < 2 ? CLUSTER_PEER_UNKNOWN : CLUSTER_PEER_GONE;

    for (int round = 0; round < 5; round++) {
        nanos until = world.now + 7 * SECOND;
        world.commit_time = trouble == SLOW_COMMITS ? 3 * SECOND : MILLISECOND;
        world.frozen_until = trouble == FREEZE ? until : 0;
        world.down_until = trouble == OUTAGE ? until : 0;
        first->latency = second->latency = trouble == SLOW_NETWORK ? SECOND : 0;
        second->paused_until = trouble == PAUSED_STANDBY ? until : 0;
        world_run(9 * SECOND + world_draw(SECOND));
    }
    ck_assert_msg(database_epoch() == 1, "%s", world.said);
    end();
}

TEST(clients_that_come_straight_back_share_one_commit)
{
    begin(1, false);
    world.commit_time = 2 * MILLISECOND;
    world.think_time = 3 * MILLISECOND; /* from one put to the next, so some come a little late */
    world.only_puts = true;
    world_run(SECOND);
    /* In two groups that take turns, the six clients would get about 1,350 replies. */
    ck_assert_uint_gt(world.acknowledged, 1700);
    end();
}

TEST(asks_clients_to_wait_while_the_database_is_down)
{
    struct peer peer = {0};
    begin(1, false);
    world.down_until = NEVER;
    peer_open(&peer, &first->node);
    for (int i = 0; !first->node.engine->journal->congested; i++) {
        ck_assert_int_lt(i, 100);
        peer_say(&peer, "put 0 0 60 100000\r\n%100000d", i);
        first->is_woken = true;
        world_run(10 * MILLISECOND);
    }
    ck_assert_str_eq(peer.reply, "");
    ck_assert_str_ne(first->node.state->problem, "");

    world.down_until = 0;
    world_run(2 * SECOND);
    ck_assert(peer.reply_length > 0 && !first->node.engine->journal->congested);
    ck_assert_str_eq(first->node.state->problem, "");
    ck_assert_uint_eq(node_digest(&second->node), node_digest(&first->node));
    end();
}

TEST(refuses_clients_that_will_not_wait_for_the_database)
{
    begin(1, false);
    world.down_until = NEVER;
    world_run(6 * SECOND);
    for (int i = 0; i < 60; i++) {
        struct peer peer = {0};
        peer_open(&peer, &first->node);
        peer_say(&peer, "put 0 0 60 1000000\r\n%1000000d", i);
        peer_close(&peer);
        world_run(100 * MILLISECOND);
    }
    ck_assert_uint_lt(first->node.engine->total_jobs, 40);

    world.down_until = 0;
    world_run(2 * SECOND);
    ck_assert_int_eq(service_put_obstacle(&first->node.service), OBSTACLE_NONE);
    end();
}

static void say_and_leave(const char *command, int padding)
{
    struct peer peer = {0};
    peer_open(&peer, &first->node);
    peer_say(&peer, "%s%*s", command, padding, "");
    peer_close(&peer);
    first->is_woken = true;
    world_run(MILLISECOND);
}

enum ending { RECOVERS, HANDS_OVER, DATABASE_GOES_BACK, IS_KILLED, ENDING_COUNT };

TEST_EACH(reservations_take_bounded_memory_while_the_database_is_down, ENDING_COUNT)
{
    struct peer worker = {0};
    begin(1, true);
    world.think_time = 0;
    database_back_up();
    world_run(6 * SECOND);
    world.down_until = NEVER;
    for (int i = 0; i < 34; i++)
        say_and_leave("use big\r\nput 0 0 60 1000000\r\n", 1000000);
    uint64_t id = first->node.engine->next_id - 1;
    world_run(6 * SECOND);

    const struct log *log = first->node.store->log;
    uint64_t backlog = log->backlog, end_before = log->end.bytes;
    while (log->end.bytes < end_before + 20 * SEGMENT_SIZE)
        say_and_leave("watch big\r\nreserve-with-timeout 0", 0);
    ck_assert_uint_lt(log->backlog, backlog + 9 * SEGMENT_SIZE);
    ck_assert(!cluster_set_draining(first->node.cluster, true, &(uint64_t){0}));
    peer_open(&worker, &first->node);
    peer_say(&worker, "delete %d", (int)id);
    uint64_t digest = node_digest(&first->node);

    if (_i == HANDS_OVER)
        cluster_hand_over(first->node.cluster, NULL);
    if (_i == DATABASE_GOES_BACK)
        database_go_back();
    world.down_until = 0;
    while (_i == IS_KILLED ? database_epoch() == 1 : worker.reply_length == 0)
        world_step(NEVER);
    ck_assert_str_eq(worker.reply, _i == IS_KILLED ? "" : "DELETED\r\n");

    host_kill(first);
    ck_assert_uint_ne(world_run_until_active(second), NEVER);
    ck_assert_int_eq(node_digest(&second->node) == digest, _i != IS_KILLED);
    end();
}

static uint64_t body_bytes(const struct node *node)
{
    uint64_t bytes = 0;
    for (const struct job *job = engine_find_job_from(node->engine, 0); job;
         job = engine_find_job_from(node->engine, job->id + 1))
        bytes += job->size;
    return bytes;
}

/* For a while the standby reads more slowly than the active server replaces its oldest rows. */
TEST(a_slow_standby_finishes_loading_under_load)
{
    begin(1, true);
    world.only_puts = true;
    world_run(4 * SECOND);
    world.only_puts = false;
    host_start(third);
    third->latency = 45 * MILLISECOND;
    world_run(15 * SECOND);
    ck_assert(node_is(&third->node, CLUSTER_LOADING));

    third->latency = 0;
    world_run(2 * SECOND);
    ck_assert(node_is(&third->node, CLUSTER_STANDBY));
    ck_assert_uint_eq(third->node.state->reloads, 0);
    end();
}

TEST(a_standby_applies_a_long_row_over_many_turns)
{
    enum { JOBS = 200 };
    struct peer peer = {0};
    begin(1, false);
    peer_open(&peer, &first->node);
    for (int i = 0; i < JOBS; i++)
        peer_say(&peer, "put 0 0 60 0\r\n");
    first->is_woken = true;

    const struct state_counts *counts = &second->node.engine->counts;
    for (uint64_t before; (before = state_counts_total(counts)) < JOBS;) {
        world_step(NEVER);
        ck_assert_uint_le(state_counts_total(counts) - before, RECORDS_PER_TURN);
    }
    ck_assert_uint_eq(node_digest(&second->node), node_digest(&first->node));
    end();
}

TEST(the_log_stays_short_under_churn)
{
    begin(1, true);
    world.only_puts = true;
    world_run(4 * SECOND);
    world.only_puts = false;
    for (int i = 0; i < 30; i++) {
        world_run(SECOND);
        ck_assert_uint_lt(database_bytes(), 3 * body_bytes(&first->node) + 20 * SEGMENT_SIZE);
    }
    ck_assert_uint_gt(first->node.engine->journal->appended, 3 * database_bytes());
    end();
}

TEST(no_reply_shows_a_change_that_is_not_committed)
{
    struct peer worker = {0}, observer = {0};
    begin(1, false);
    peer_open(&worker, &first->node);
    peer_open(&observer, &first->node);
    peer_say(&worker, "put 0 0 60 1\r\nx");
    world_run(SECOND);

    world.down_until = world.now + 2 * SECOND;
    peer_say(&worker, "delete 1");
    peer_say(&observer, "peek 1");
    world_run(SECOND);
    ck_assert_str_eq(observer.reply, "");
    world_run(2 * SECOND);
    ck_assert_str_eq(observer.reply, "NOT_FOUND\r\n");
    end();
}

/* What the database had kept must not be given up for a part of the rest. */
TEST_EACH(a_rewrite_that_is_cut_short_counts_for_nothing, 4)
{
    begin((uint64_t)_i, true);
    world.only_puts = true;
    while (body_bytes(&first->node) < 60 * ROW_SIZE)
        world_run(100 * MILLISECOND);
    world.think_time = 0;
    world_run(6 * SECOND);
    database_back_up();
    world_run(SECOND);

    database_go_back();
    while (first->node.state->rollbacks == 0)
        world_step(NEVER);
    world_run((1 + 10 * (nanos)_i) * MILLISECOND);
    ck_assert_ptr_null(strstr(world.said, "has the whole queue again"));
    host_kill(first);
    world_run_until_active(second);
    end();
}

TEST(a_standby_that_finds_a_gap_loads_again)
{
    begin(1, true);
    second->paused_until = world.now + 20 * SECOND;
    world_run(21 * SECOND);
    world.think_time = 0;
    world_run(SECOND);
    ck_assert_uint_eq(second->node.state->reloads, 1);
    ck_assert_uint_eq(node_digest(&second->node), node_digest(&first->node));
    end();
}

TEST(an_idle_log_does_not_grow)
{
    begin(1, false);
    world_run(200 * SECOND);
    ck_assert_uint_lt(database_bytes(), 3 * SEGMENT_SIZE);
    end();
}

/* Either the database's clock is set, or the standby's stands still for a while. */
TEST_EACH(a_delay_outlasts_a_jump_of_a_clock, 2)
{
    struct peer peer = {0};
    begin(1, false);
    peer_open(&peer, &first->node);
    first->node.engine->now = world.now + first->clock;
    peer_say(&peer, "put 0 600 60 1\r\nx");
    nanos due = world.now + 600 * SECOND;

    if (_i == 0) {
        world.database_clock += 300 * SECOND;
    } else {
        second->paused_until = NEVER;
        world_run(5 * SECOND);
        second->clock -= 5 * SECOND;
        second->paused_until = 0;
    }
    world_run(5 * SECOND);
    host_start(third);
    world_run(SECOND);
    for (const struct host *host = second; host <= third; host++) {
        nanos deadline = job_status(engine_find_job(host->node.engine, 1)).deadline - host->clock;
        ck_assert(deadline > due - 10 * MILLISECOND && deadline < due + 10 * MILLISECOND);
    }
    end();
}
