/* Clusters on a real PostgreSQL that is in good health. */
#include "fixture.h"

#include "support/script.h"

#include <stdlib.h>

TEST(keeps_the_queue_across_a_restart)
{
    struct scratch *scratch = scratch_start();
    struct node *node = start_active(scratch);
    struct peer *peer = connect_to(node);
    exchange(peer, "put 0 0 60 3\r\none", "INSERTED 1");
    exchange(peer, "put 0 0 60 3\r\ntwo", "INSERTED 2");
    exchange(peer, "delete 2", "DELETED");
    peer_say(peer, "put 5 0 60 20000000\r\n%20000000s", "large");
    hear_from(peer, "INSERTED 3");
    ck_assert_str_eq(node->state->local_host, "127.0.0.1");
    ck_assert_str_eq(sql(scratch, "SELECT max(pg_column_size(data)) < 1e6 FROM beanstalkd.log"),
                     "t");
    uint64_t digest = node_digest(node);
    node_stop(node);

    node = start_active(scratch);
    ck_assert_uint_eq(node_digest(node), digest);
    exchange(connect_to(node), "put 0 0 60 1\r\nx", "INSERTED 4");
    ck_assert_str_eq(sql(scratch, "SELECT count(*) FROM beanstalkd.servers"), "1");
}

TEST(passes_on_reservations_policies_and_draining)
{
    struct scratch *scratch = scratch_start();
    struct node *first = start_active(scratch), *second = start_standby(scratch);
    struct peer *peer = connect_to(first);
    exchange(peer, "put 0 0 60 3\r\none", "INSERTED 1");
    exchange(peer, "reserve", "RESERVED 1");
    exchange(peer, "pause-tube default 600", "PAUSED");
    ck_assert(cluster_set_draining(first->cluster, true, &(uint64_t){0}));

    RUN_UNTIL(cluster_has_successor(first->cluster, "node:2") && second->state->is_draining &&
              second->state->server_count == 2);
    ck_assert_mem_eq(first->state->key, second->state->key, CLUSTER_KEY_SIZE);
    ck_assert_str_eq(second->state->active, "node:1");
    ck_assert_str_eq(second->state->servers[0].version, "test");
    ck_assert_int_eq(second->state->servers[0].role, CLUSTER_ACTIVE);
    ck_assert(second->state->servers[1].is_self);

    cluster_hand_over(first->cluster, "node:2");
    RUN_UNTIL(node_is(second, CLUSTER_ACTIVE) && node_is(first, CLUSTER_STANDBY) &&
              strcmp(first->state->active, "node:2") == 0);
    ck_assert(second->state->is_draining);
    ck_assert_uint_gt(second->engine->default_tube->paused_until, clock_now() + 500 * SECOND);
    ck_assert_int_eq(engine_find_job(second->engine, 1)->state, JOB_RESERVED);
    exchange(connect_to(second), "delete 1", "DELETED");

    node_stop(second);
    RUN_UNTIL(node_is(first, CLUSTER_ACTIVE));
    exchange(connect_to(first), "peek 1", "NOT_FOUND");
}

TEST(keeps_queues_apart)
{
    struct scratch *scratch = scratch_start();
    struct node *a = start_node_on(scratch->url, "a", NULL);
    struct node *b = start_node_on(scratch->url, "b'; --", NULL);
    RUN_UNTIL(node_is(a, CLUSTER_ACTIVE) && node_is(b, CLUSTER_ACTIVE));
    exchange(connect_to(a), "put 0 0 60 1\r\na", "INSERTED 1");
    exchange(connect_to(b), "put 0 0 60 1\r\nb", "INSERTED 1");
    ck_assert_mem_ne(a->state->key, b->state->key, CLUSTER_KEY_SIZE);
    /* Both made the schema at once. On a busy machine that can be slow, but it never fails. */
    ck_assert_msg(!*logged() || strstr(logged(), "for over a second"), "%s", logged());
}

TEST(reuses_the_room_of_old_rows)
{
    struct scratch *scratch = scratch_start();
    struct peer *peer = connect_to(start_active(scratch));
    exchange(peer, "put 0 0 60 4\r\nkept", "INSERTED 1");
    /* Or these bodies would be compressed to nothing. */
    sql(scratch, "ALTER TABLE beanstalkd.log ALTER data SET STORAGE EXTERNAL");

    for (int round = 0, id = 2; round < 5; round++) {
        for (int i = 0; i < 30; i++, id++) {
            peer_say(peer, "put 0 0 60 1000000\r\n%1000000s\r\ndelete %d", "", id);
            hear_from(peer, "INSERTED");
        }
        RUN_UNTIL(*sql(scratch, "SELECT sum(length(data)) < 1e7 FROM beanstalkd.log") == 't');
    }
    const char *size = sql(scratch, "SELECT pg_total_relation_size('beanstalkd.log')");
    ck_assert_int_lt(strtol(size, NULL, 10), 100000000); /* of 150 MB written */
    struct node *standby = start_standby(scratch);
    ck_assert_uint_eq(node_digest(standby), node_digest(peer->node));
}

/* Has jobs 1 and 2, and has deleted 3. */
static const char *make_directory(void)
{
    const char *directory = test_directory();
    struct test_server *server = test_server_start(test_format("-b %s", directory));
    struct test_client *client = dial(server);
    put_job(client, "one");
    ask(client, "put 0 600 60 3\r\ntwo", "INSERTED 2");
    put_job(client, "three");
    ask(client, "delete 3", "DELETED");
    test_server_stop(server);
    return directory;
}

TEST_EACH(imports_a_directory_once, 2)
{
    struct scratch *scratch = scratch_start();
    const char *directory = make_directory();
    if (_i == 1) { /* another machine is first, with an empty directory, and makes way */
        struct node *other = start_node_on(scratch->url, "default", test_directory());
        RUN_UNTIL(node_is(other, CLUSTER_ACTIVE));
    }
    struct node *node = start_node_on(scratch->url, "default", directory);
    RUN_UNTIL(node_is(node, CLUSTER_ACTIVE));
    struct peer *peer = connect_to(node);
    exchange(peer, "delete 1", "DELETED");
    exchange(peer, "put 0 0 60 4\r\nfour", "INSERTED 4");
    assert_contains(logged(), "imported the -b directory");
    node_stop(node);

    node = start_node_on(scratch->url, "default", directory);
    RUN_UNTIL(strstr(logged(), "has had its import"));
    ck_assert_ptr_null(engine_find_job(node->engine, 1));
    nanos left = job_status(engine_find_job(node->engine, 2)).deadline - clock_now();
    ck_assert(left > 500 * SECOND && left < 601 * SECOND);

    node = start_node_on(scratch->url, "default", make_directory());
    RUN_UNTIL(node->has_failed);
    assert_contains(logged(), "already been used");
}

TEST_EACH(an_empty_directory_is_no_import, 2)
{
    struct scratch *scratch = scratch_start();
    struct node *active = start_active(scratch);
    if (_i == 1)
        exchange(connect_to(active), "put 0 0 60 1\r\nx", "INSERTED 1");
    const char *directory = test_directory();
    test_server_stop(test_server_start(test_format("-b %s", directory)));

    struct node *node = start_node_on(scratch->url, "default", directory);
    RUN_UNTIL(cluster_has_successor(active->cluster, NULL));
    run_for(0.1);
    ck_assert(!node->has_failed);
    ck_assert_uint_eq(node->state->epoch, 1);
}

TEST(refuses_to_import_into_a_queue_that_has_been_used)
{
    struct scratch *scratch = scratch_start();
    struct peer *peer = connect_to(start_active(scratch));
    exchange(peer, "put 0 0 60 4\r\nmine", "INSERTED 1");
    struct node *node = start_node_on(scratch->url, "default", make_directory());
    RUN_UNTIL(node->has_failed);
    assert_contains(logged(), "already been used");
    exchange(peer, "peek 1", "FOUND 1 4\r\nmine");
}

TEST(needs_only_a_schema_of_its_own)
{
    struct scratch *scratch = scratch_start();
    sql(scratch, "CREATE ROLE guest LOGIN");
    struct node *node = start_node_on(test_format("%s?user=guest", scratch->url), "default", NULL);
    RUN_UNTIL(strstr(node->state->problem, "permission denied"));
    sql(scratch, "CREATE SCHEMA beanstalkd AUTHORIZATION guest");
    RUN_UNTIL(node_is(node, CLUSTER_ACTIVE));
    ck_assert_str_eq(node->state->problem, "");
}

static const char *const urls_with_passwords[] = {
    "postgresql://me:sesame%zz@127.0.0.1:1/queue", "postgresql://me:open@sesame@127.0.0.1:1/queue",
    "postgresql://me:sesame/1@127.0.0.1:1/queue",  "postgresql://me:1/sesame@127.0.0.1:1/queue",
    "postgresql://me:sesame@[::1/queue",           "postgresql://127.0.0.1:1/?pasword=sesame",
    "host=127.0.0.1 port=1 password=open sesame",  "postgresq://me:sesame@127.0.0.1:1/queue",
};

TEST_EACH(refuses_a_malformed_url_without_quoting_it, ROWS(urls_with_passwords))
{
    ck_assert_ptr_null(cluster_open(&(struct cluster_config){.url = urls_with_passwords[_i]}));
    assert_contains(logged(), "malformed");
    ck_assert_ptr_null(strstr(logged(), "sesame"));
}

TEST(says_why_it_cannot_connect_without_the_password)
{
    const char *url = test_format("postgresql://me:sesame@127.0.0.1:%d/queue", test_port());
    struct node *node = start_node_on(url, "default", NULL);
    RUN_UNTIL(strstr(node->state->problem, "Connection refused"));
    assert_contains(logged(), "Connection refused");
    ck_assert_ptr_null(strstr(logged(), "sesame"));
}
