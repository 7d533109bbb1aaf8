/* Idempotency keys. */
#include "harness/dialogue.h"

#include <stdlib.h>

TEST(a_key_reports_each_state_and_lasts_its_time)
{
    struct peer *peer = first_peer();
    const char *put = "put 0 0 60 1 idp:k\r\nb";
    tell(peer, "put 0 1 60 1 idp:k:2.5\r\na", "INSERTED 1");
    tell(peer, put, "INSERTED 1 DELAYED");
    sim_wait(peer->sim, 10 * SECOND);
    tell(peer, put, "INSERTED 1 READY");
    tell(peer, "reserve", "RESERVED 1 1\r\na");
    tell(peer, put, "INSERTED 1 RESERVED");
    tell(peer, "bury 1 0", "BURIED");
    tell(peer, put, "INSERTED 1 BURIED");
    tell(peer, "delete 1", "DELETED");
    sim_wait(peer->sim, 2500 * MILLISECOND - 1);
    tell(peer, put, "INSERTED 1 DELETED");
    peer->sim->engine->now++;
    tell(peer, put, "INSERTED 2");
    tell(peer, "delete 2", "DELETED");
    tell(peer, put, "INSERTED 3");
}

TEST(a_key_belongs_to_a_tube_and_follows_its_job)
{
    struct peer *peer = first_peer();
    const char *put = "put 0 0 60 0 idp:k:9\r\n";
    tell(peer, put, "INSERTED 1");
    tell(peer, "move-job 1 b", "MOVED 1");
    tell(peer, put, "INSERTED 2");
    tell(peer, "delete 1\r\nstats-tube b\r\nuse b", "DELETED\r\nNOT_FOUND\r\nUSING b");
    tell(peer, put, "INSERTED 1 DELETED");
}

TEST(of_two_bodies_arriving_with_one_key_the_first_to_end_wins)
{
    struct peer *slow = first_peer(), *quick = another_peer(slow);
    tell(slow, "put 0 0 60 1 idp:k", "");
    tell(quick, "put 0 0 60 1 idp:k\r\nq", "INSERTED 1");
    tell(slow, "s\r\npeek 1", "INSERTED 1 READY\r\nFOUND 1 1\r\nq");
}

TEST(equal_keys_that_moves_bring_together_make_no_long_chain)
{
    struct peer *peer = first_peer();
    const struct table *keys = &peer->sim->engine->keys;

    for (int id = 1; id <= 100; id++)
        queue(peer, "put 0 0 60 0 idp:nightly:5\r\n\r\nmove-job %d dead", id);
    assert_contains(heard(peer), "INSERTED 100\r\nMOVED 1");
    for (size_t i = 0; i < keys->bucket_count; i++) {
        int length = 0;
        for (const struct table_node *node = keys->buckets[i]; node; node = node->next)
            ck_assert_int_lt(++length, 10);
    }
    assert_contains(answer_to(peer, "use dead\r\nput 0 0 60 0 idp:nightly\r\n"), " READY");
}

TEST(remembered_keys_give_their_memory_back)
{
    struct peer *peer = first_peer();
    for (int id = 1; id <= 5 * ENGINE_SLICE; id++)
        buffer_printf(&peer->input, "put 0 0 60 0 idp:%d:1\r\n\r\ndelete %d\r\n", id, id);
    sim_settle(peer->sim);
    size_t peak = memory_stored(&peer->sim->memory);
    sim_wait(peer->sim, SECOND);
    ck_assert_uint_eq(peer->sim->engine->keys.count, 0);
    ck_assert_uint_lt(memory_stored(&peer->sim->memory), peak / 10);
}

TEST(a_scan_finds_each_remembered_key_once_while_others_come_and_go)
{
    struct peer *peer = first_peer();
    int seen[500] = {0}, round = 0;
    long long cursor = 0;

    for (int i = 0; i < ROWS(seen); i++)
        queue(peer, "import-key t k%d 3600", i);
    do {
        const char *page = answer_to(peer, "scan-keys 7 %lld", cursor);
        cursor = number_in(page, "next");
        for (const char *at = page; (at = strstr(at, "key: k")); at++)
            seen[strtol(at + 6, NULL, 10)]++;
        for (int i = 0; i < 40 && round < 40; i++)
            queue(peer, "import-key t x%d-%d 50", round, i);
        sim_wait(peer->sim, SECOND);
        heard(peer);
        round++;
    } while (cursor > 0);
    for (int i = 0; i < ROWS(seen); i++)
        ck_assert_int_eq(seen[i], 1);
}

TEST(an_imported_key_stands_for_an_id_of_its_own_and_is_never_shortened)
{
    struct peer *peer = first_peer();
    tell(peer, "import-key default k 10\r\nimport-key default k 1", "IMPORTED\r\nIMPORTED");
    sim_wait(peer->sim, 9 * SECOND);
    tell(peer, "put 0 0 60 0 idp:k\r\n", "INSERTED 1 DELETED");
    sim_wait(peer->sim, SECOND);
    tell(peer, "put 0 0 60 0 idp:k\r\n", "INSERTED 2");
}

TEST(dead_letters_from_two_tubes_are_both_imported_with_one_key)
{
    struct peer *peer = first_peer();
    tell(peer, "import-job 0 0 60 1 idp:k origin:mail\r\na", "INSERTED 1");
    tell(peer, "import-job 0 0 60 1 idp:k origin:sms\r\nb", "INSERTED 2");
    tell(another_peer(peer), "retry-job 1\r\nimport-job 0 0 60 1 idp:k\r\nc",
         "RETRIED 1\r\nINSERTED 2 READY");
}

TEST(an_import_repeats_any_key_but_those_that_its_own_connection_imported)
{
    struct peer *peer = first_peer(), *other = another_peer(peer);
    tell(peer, "import-job 0 0 60 1 idp:k\r\na", "INSERTED 1");
    tell(peer, "import-job 0 0 60 1 idp:k\r\nb", "INSERTED 2");
    tell(peer, "put 0 0 60 1 idp:k\r\nc", "INSERTED 1 READY");
    tell(other, "import-job 0 0 60 1 idp:k\r\na", "INSERTED 1 READY");
    tell(other, "put 0 0 60 1 idp:live\r\nd", "INSERTED 3");
    tell(peer, "import-job 0 0 60 1 idp:live\r\nd", "INSERTED 3 READY");
    tell(other, "import-job 0 0 60 1 idp:later\r\ne", "INSERTED 4");
    tell(peer, "import-job 0 0 60 1 idp:later\r\ne", "INSERTED 4 READY");
}

TEST(a_job_that_is_moved_in_does_not_shorten_the_memory_of_its_key)
{
    struct peer *peer = first_peer();

    answer_to(peer, "use other\r\nput 0 0 60 0 idp:k:1\r\n\r\nuse default");
    answer_to(peer, "put 0 0 60 0 idp:k:60\r\n\r\ndelete 2\r\nmove-job 1 default\r\ndelete 1");
    sim_wait(peer->sim, 59 * SECOND);
    tell(peer, "put 0 0 60 0 idp:k\r\n", "INSERTED 2 DELETED");
}
