/* What a journal is told, and which replies wait for it. */
#include "harness/dialogue.h"

/* The peer holds job 1; job 2 is delayed; all of that is committed. */
static struct peer *peer_with_journal(void)
{
    struct peer *peer = first_peer();
    put_many(peer, 1, 0);
    put_many(peer, 1, 30);
    reserve_many(peer, 1);
    sim_use_journal(peer->sim);
    return peer;
}

static const char *changes(struct sim *sim)
{
    struct text text = buffer_text(&sim->changes);
    buffer_consume(&sim->changes, text.length);
    return test_format("%.*s", (int)text.length, text.data);
}

static const struct {
    const char *command, *reply, *changes;
    bool needs_room;
} stored[] = {
    {"put 0 0 60 0\r\n", "INSERTED 3", "added 3, ", true},
    {"release 1 0 0", "RELEASED", "ready 1, ", true},
    {"bury 1 0", "BURIED", "buried 1, ", true},
    {"kick 5", "KICKED 1", "ready 2, ", true},
    {"kick-job 2", "KICKED", "ready 2, ", true},
    {"kick-tube default delayed 5", "KICKED 1", "ready 2, ", true},
    {"move-job 2 b", "MOVED 1", "delayed 2, ", true},
    {"move-jobs default b delayed 5", "MOVED 1", "delayed 2, ", true},
    {"pause-tube default 7", "PAUSED", "default 7, ", true},
    {"set-policy b rate 5", "POLICY_SET", "rule 1, ", true},
    {"set-policies merge 16\r\nb ttl=1\nc* ttl=2", "POLICY_SET", "rule 1, rule 2, ", true},
    {"annotate-job 1 2\r\nhi", "ANNOTATED", "reserved 1, ", true},
    {"retry-job 2", "RETRIED 1", "ready 2, ", true},
    {"retry-jobs default delayed 5", "RETRIED 1", "ready 2, ", true},
    {"import-key b k 5", "IMPORTED", "remembered 3, ", true},
    {"delete 1", "DELETED", "removed 1, ", false},
    {"flush-tube default", "FLUSHED 1", "removed 2, ", false},
    {"close-connection 1", "CLOSED", "ready 1, ", false},
};

TEST_EACH(a_change_is_acknowledged_once_committed, ROWS(stored))
{
    struct peer *peer = peer_with_journal();
    tell(peer, stored[_i].command, "");
    ck_assert_str_eq(changes(peer->sim), stored[_i].changes);
    sim_sync(peer->sim);
    hear_now(peer, stored[_i].reply);
}

TEST_EACH(on_a_full_disk_the_queue_can_only_shrink, ROWS(stored))
{
    struct peer *peer = peer_with_journal();
    peer->sim->disk_is_full = true;
    queue(peer, "%s", stored[_i].command);
    sim_settle(peer->sim);
    sim_sync(peer->sim);
    hear_now(peer, stored[_i].needs_room ? "OUT_OF_MEMORY" : stored[_i].reply);
    ck_assert_str_eq(changes(peer->sim), stored[_i].needs_room ? "" : stored[_i].changes);
}

static const char *const dependent[] = {
    "reserve",     "peek 3",   "stats-job 3", "list-jobs default ready 5",
    "scan-jobs 2", "delete 2", "kick-job 2",  "put 0 0 60 0 idp:k\r\n",
};

/* After a crash, job 2 would be back and id 3 would be another job's. */
TEST_EACH(a_reply_waits_for_the_change_by_another_that_it_shows, ROWS(dependent))
{
    struct peer *changer = peer_with_journal(), *other = another_peer(changer);
    tell(changer, _i == 4 ? "put 0 0 60 0\r\n" : "put 0 0 60 0 idp:k\r\n\r\ndelete 2", "");
    tell(other, dependent[_i], "");
    sim_sync(other->sim);
    ck_assert_str_ne(heard(other), "");
}

TEST(looking_at_committed_jobs_does_not_wait)
{
    struct peer *changer = peer_with_journal(), *other = another_peer(changer);
    tell(changer, "put 0 9 60 0\r\n", "");
    tell(other, "peek 1\r\nreserve-job 2", "FOUND 1 6\r\n000001\r\nRESERVED 2 6\r\n000002");
}

TEST(steady_pipelining_does_not_hold_back_earlier_replies)
{
    struct peer *peer = peer_with_journal();
    struct journal *journal = &peer->sim->journal;

    tell(peer, "put 0 0 60 0\r\n", "");
    for (int id = 3; id < 10; id++) {
        uint64_t before = journal->appended;
        tell(peer, "put 0 0 60 0\r\n", "");
        journal->committed = before;
        /* Replies that came while the gate was shut go through it together. */
        const char *reply = heard(peer);
        ck_assert(!strstr(reply, test_format("INSERTED %d", id + 1)));
        ck_assert(id % 2 == 0 || *reply);
    }
}

/* A host looks at `gated` to know whom to come back to when the journal commits. */
TEST(a_long_listing_that_waits_says_so)
{
    struct peer *worker = peer_with_journal(), *admin = another_peer(worker);
    for (int i = 0; i < ENGINE_SLICE; i++)
        another_peer(worker);
    tell(worker, "put 0 0 60 0\r\n\r\nreserve", "");
    tell(admin, "list-connections", "");
    ck_assert_uint_gt(admin->session.output->gated, 0);
    sim_sync(admin->sim);
    assert_contains(heard(admin), "jobs: [1, 3]");
}

TEST(what_happens_by_itself_is_told_too)
{
    struct peer *peer = peer_with_journal();
    tell(peer, "put 0 0 60 0 idp:k:5\r\n\r\ndelete 3\r\npause-tube default 9", "");
    ck_assert_str_eq(changes(peer->sim), "added 3, removed 3, remembered 3, default 9, ");
    sim_wait(peer->sim, 60 * SECOND);
    ck_assert_str_eq(changes(peer->sim), "forgotten 3, default 0, ready 1, ");
}
