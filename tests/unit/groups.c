/* Groups, and the jobs that wait for them. */
#include "engine/group.h"
#include "harness/workers.h"

static void put_tagged(struct peer *peer, const char *tags)
{
    assert_contains(answer_to(peer, "put 0 0 60 0 %s\r\n", tags), "INSERTED");
}

/* Jobs 1 and 2 are members of g, and job 3 waits for it in the tube `last`. */
static struct peer *peer_with_group(void)
{
    struct peer *peer = first_peer();
    put_tagged(peer, "grp:g");
    put_tagged(peer, "grp:g");
    tell(peer, "use last\r\nput 0 0 60 0 aft:g\r\n\r\nuse default",
         "USING last\r\nINSERTED 3\r\nUSING default");
    return peer;
}

TEST(a_job_waits_until_the_last_member_is_deleted)
{
    struct peer *peer = peer_with_group(), *worker = another_peer(peer);
    tell(worker, "watch last\r\nignore default\r\nreserve", "WATCHING 2\r\nWATCHING 1");
    tell(peer, "delete 1\r\nreserve\r\nbury 2 0", "DELETED\r\nRESERVED 2 0\r\n\r\nBURIED");
    shows(peer, "stats-group g",
          "name: g\npending: 1\nburied: 1\ncomplete: false\nwaiting-jobs: 1");
    shows(peer, "list-groups 9", "- name: g\n  pending: 1");
    shows(peer, "describe-job 3", "state: delayed");
    shows(peer, "describe-job 3", "after: g\nblocked-by: group");
    hear_now(worker, "");
    tell(peer, "delete 2", "DELETED");
    hear_now(worker, "RESERVED 3 0\r\n");
    shows(peer, "stats-group g", "pending: 0\nburied: 0\ncomplete: true\nwaiting-jobs: 0");
    ck_assert_uint_eq(peer->sim->engine->groups.count, 0);
}

TEST(only_kick_job_overrides_the_wait)
{
    struct peer *peer = peer_with_group();
    tell(peer, "use last\r\nput 0 9 60 0\r\n\r\nkick 1\r\nkick 9\r\nkick-tube last delayed 9",
         "USING last\r\nINSERTED 4\r\nKICKED 1\r\nKICKED 0\r\nKICKED 0");
    tell(peer, "reserve-job 3\r\nmove-job 3 other\r\nset-policy other ttl 1",
         "NOT_FOUND\r\nMOVED 1\r\nPOLICY_SET");
    sim_wait(peer->sim, 1000 * SECOND);
    shows(peer, "stats-job 3", "tube: other\nstate: delayed");
    tell(peer, "kick-job 3", "KICKED");
    shows(peer, "stats-job 3", "state: ready");
    counts(peer, "stats-group g", "waiting-jobs", 0);
}

TEST(a_job_waits_for_both_its_group_and_its_own_delay_and_then_gets_its_ttl)
{
    struct peer *peer = peer_with_group();
    tell(peer, "set-policy last ttl 5\r\nuse last\r\nput 0 100 60 0 aft:g\r\n",
         "POLICY_SET\r\nUSING last\r\nINSERTED 4");
    sim_wait(peer->sim, 50 * SECOND);
    tell(peer, "delete 1\r\ndelete 2", "DELETED\r\nDELETED");
    sim_wait(peer->sim, 4 * SECOND);
    shows(peer, "stats-job 3", "state: ready");
    shows(peer, "stats-job 4", "time-left: 45");
    sim_wait(peer->sim, 50 * SECOND);
    shows(peer, "stats-job 4", "state: ready");
}

static const struct {
    const char *command, *lines;
} fates[] = {
    {"flush-tube default", "cause: group-failed"},
    {"set-policy default ttl 1", "cause: group-failed"},
    {"set-policy default ttl 1 dead-letter d", "blocked-by: group"},
    {"move-jobs default elsewhere ready 9", "blocked-by: group"},
};

TEST_EACH(a_member_that_is_dropped_unfinished_buries_those_that_wait, ROWS(fates))
{
    struct peer *peer = peer_with_group();
    put_timed(peer, "last", " aft:g", 3 * ENGINE_SLICE, 1);
    answer_to(peer, "%s", fates[_i].command);
    sim_wait(peer->sim, 2 * SECOND);
    assert_contains(answer_to(peer, "describe-job 3"), fates[_i].lines);
    counts(peer, "stats-tube last", "current-jobs-buried", _i < 2 ? 3 * ENGINE_SLICE + 1 : 0);
    counts(peer, "stats-tube last", "current-jobs-ready", 0);
    counts(peer, "stats-tube default", "current-jobs-ready", 0);
}

TEST(the_burials_are_stored_before_the_deletion_and_a_full_disk_stops_both)
{
    struct peer *peer = peer_with_group();
    tell(peer, "delete 1\r\nset-policy default ttl 5", "DELETED\r\nPOLICY_SET");
    sim_use_journal(peer->sim);
    peer->sim->disk_is_full = true;
    tell(peer, "flush-tube default", "OUT_OF_MEMORY");
    sim_wait(peer->sim, 5 * SECOND);

    peer->sim->disk_is_full = false;
    answer_to(peer, "flush-tube default");
    buffer_add(&peer->sim->changes, "", 1);
    ck_assert_str_eq(buffer_text(&peer->sim->changes).data, "buried 2, buried 3, removed 2, ");
}

TEST(those_freed_in_slices_do_not_wait_for_a_new_group_of_the_same_name)
{
    struct peer *peer = peer_with_group();
    put_timed(peer, "last", " aft:g", 5 * ENGINE_SLICE, 1);
    queue(peer, "delete 1\r\ndelete 2\r\nput 0 0 60 0 grp:g\r\n\r\nput 0 0 60 0 aft:g\r\n");
    peer_turn(peer);
    ck_assert(!list_is_empty(&peer->sim->engine->done_groups));
    heard(peer);
    counts(peer, "stats-tube last", "current-jobs-ready", 5 * ENGINE_SLICE + 1);
    counts(peer, "stats-group g", "waiting-jobs", 1);
}

TEST(a_batch_of_deletions_frees_a_large_group_in_slices_too)
{
    struct peer *peer = peer_with_group();
    put_timed(peer, "other", " con:k", 5, 1);
    put_timed(peer, "last", " aft:g", 5 * ENGINE_SLICE, 1);
    queue(peer, "delete-batch 1 2 4 5 6 7 8");
    peer_turn(peer);
    ck_assert(!list_is_empty(&peer->sim->engine->done_groups));
    heard(peer);
    counts(peer, "stats-tube last", "current-jobs-ready", 5 * ENGINE_SLICE + 1);
}

TEST(a_batch_of_deletions_frees_many_small_groups_in_slices_too)
{
    struct peer *peer = first_peer();
    for (int i = 1; i <= 8; i++)
        put_tagged(peer, test_format("grp:g%d", i));
    for (int i = 1; i <= 8; i++)
        put_timed(peer, "last", test_format(" aft:g%d", i), ENGINE_SLICE / 2, 1);
    queue(peer, "delete-batch 1 2 3 4 5 6 7 8");
    peer_turn(peer);
    ck_assert_uint_le(peer->sim->engine->counts.in_state[JOB_READY], ENGINE_SLICE);
    heard(peer);
    counts(peer, "stats-tube last", "current-jobs-ready", 4 * ENGINE_SLICE);
}

TEST(a_group_without_members_holds_nothing_up)
{
    struct peer *peer = first_peer();
    tell(peer, "put 0 0 60 0 aft:none\r\n\r\nreserve", "INSERTED 1\r\nRESERVED 1 0\r\n");
}

TEST(a_put_that_would_close_a_cycle_is_refused_and_leaves_no_trace)
{
    struct peer *peer = first_peer();
    tell(peer, "put 0 0 60 0 grp:a aft:a\r\n", "BAD_FORMAT");
    ck_assert_uint_eq(peer->sim->engine->groups.count, 0);
    put_tagged(peer, "grp:a");
    put_tagged(peer, "grp:b aft:a");
    put_tagged(peer, "grp:c aft:a");
    put_tagged(peer, "grp:d aft:b");
    put_tagged(peer, "grp:d aft:c");
    put_tagged(peer, "grp:c aft:b");
    tell(peer, "put 0 0 60 0 grp:a aft:d\r\n\r\nput 0 0 60 0 grp:b aft:c\r\n",
         "BAD_FORMAT\r\nBAD_FORMAT");
    counts(peer, "stats-group a", "pending", 1);
    tell(peer, "kick-job 6\r\nput 0 0 60 0 grp:b aft:c\r\n", "KICKED\r\nINSERTED 7");
}

TEST(a_long_chain_is_quick_to_build_and_a_search_through_it_is_bounded)
{
    enum { LENGTH = GROUP_MAX_SEARCH + 10 };
    struct peer *peer = first_peer();

    for (int i = 1; i <= LENGTH; i++)
        queue(peer, "put 0 0 60 0 grp:%d aft:%d\r\n", i, i - 1);
    ck_assert(!strstr(heard(peer), "BAD"));
    ck_assert_uint_lt(peer->sim->engine->work, 10 * LENGTH);
    put_tagged(peer, "grp:x");
    put_tagged(peer, "aft:x");
    put_tagged(peer, "grp:x aft:9000");
    ck_assert_str_eq(answer_to(peer, "put 0 0 60 0 grp:x aft:%d\r\n", LENGTH), "BAD_FORMAT");
}

TEST(a_flush_takes_a_whole_chain_of_groups)
{
    struct peer *peer = first_peer();
    answer_to(peer, "put 0 0 60 0 grp:a\r\n\r\nput 0 0 60 0 grp:b aft:a\r\n\r\n"
                    "put 0 0 60 0 grp:c aft:b\r\n\r\nput 0 0 60 0 aft:c\r\n");
    tell(peer, "flush-tube default", "FLUSHED 4");
}
