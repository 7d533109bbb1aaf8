/* Setting policies: several keys at once, patterns, the file's form, and dry runs. */
#include "harness/dialogue.h"
#include "protocol/policy_text.h"

static const char *with_text(struct peer *peer, const char *command, const char *text)
{
    return answer_to(peer, "%s %zu\r\n%s", command, strlen(text), text);
}

static void set(struct peer *peer, const char *text)
{
    ck_assert_str_eq(with_text(peer, "set-policies merge", text), "POLICY_SET");
}

static const char *rules_of(struct peer *peer)
{
    return strchr(answer_to(peer, "list-policies"), '\n') + strlen("\n---\n");
}

TEST_EACH(a_ttl_and_its_dead_letter_tube_come_and_go_together, 2)
{
    struct peer *admin = first_peer();
    put_many(admin, 3 * ENGINE_SLICE, 0);
    sim_wait(admin->sim, 10 * SECOND);
    ck_assert_str_eq(answer_to(admin, "set-policy %s ttl 1 dead-letter d", _i ? "def*" : "default"),
                     "POLICY_SET");
    counts(admin, "stats-tube d", "current-jobs-ready", 3 * ENGINE_SLICE);

    put_many(admin, 5, 0);
    admin->sim->engine->now += 10 * SECOND;
    answer_to(admin, "set-policy %s dead-letter off ttl off", _i ? "def*" : "default");
    counts(admin, "stats", "current-jobs-ready", 3 * ENGINE_SLICE + 5);
}

TEST(each_key_comes_from_the_tube_or_else_the_longest_pattern)
{
    struct peer *admin = first_peer();
    tell(admin, "use mail.eu", "USING mail.eu");
    set(admin,
        "* max-jobs=1 ttl=1h rate=1\nma* ttl=2m rate=2\nmail.eu rate=3/1m\nmail.eux* burst=9");
    shows(admin, "stats-policy mail.eu", "max-jobs: 1\nmax-reserved: off\nrate: 3/60\nttl: 120");
    shows(admin, "stats-policy mail.eu", "burst: off");
    shows(admin, "stats-policy future", "rate: 1\nttl: 3600");
    shows(admin, "stats-policy ma*", "max-jobs: off\nmax-reserved: off\nrate: 2");
    tell(admin, "stats-tube future\r\nstats-policy x*", "NOT_FOUND\r\nNOT_FOUND");

    /* Each tube has limits of its own. */
    tell(admin, "put 0 0 60 0\r\n\r\nput 0 0 60 0\r\n\r\nuse new\r\nput 0 0 60 0\r\n",
         "INSERTED 1\r\nOUT_OF_MEMORY\r\nUSING new\r\nINSERTED 2");
    tell(admin, "set-policy * max-jobs off\r\nput 0 0 60 0\r\n", "POLICY_SET\r\nINSERTED 3");
}

TEST(a_pattern_does_not_expire_what_it_has_saved)
{
    struct peer *admin = first_peer();
    set(admin, "* ttl=5 dead-letter=failed");
    put_many(admin, 1, 0);
    sim_wait(admin->sim, 1000 * SECOND);
    shows(admin, "describe-job 1", "tube: failed");
    set(admin, "failed ttl=2000");
    sim_wait(admin->sim, 1005 * SECOND);
    tell(admin, "peek 1\r\nstats-tube default.x", "NOT_FOUND\r\nNOT_FOUND");
}

static const struct {
    const char *before, *text, *reply;
} refused[] = {
    {"", "a rate=1\n\nb ttl=5x", "line 3: '5x' is no value for ttl, which takes off or a time"},
    {"", "a colour=red", "line 1: 'colour' is not a policy key"},
    {"", "a rate = 1", "line 1: 'rate' is not of the form key=value"},
    {"", "a rate=1 rate=2", "line 1: 'rate' is given twice"},
    {"", "#\ra*b rate=1", "line 2: 'a*b' is not a tube's name"},
    {"", "a\x1b[2J rate=1", "line 1: 'a?[2J' has a character that is not plain ASCII"},
    {"", "a\xc2\xa0rate=1", "line 1: 'a??rate=1' has a character that is not plain ASCII"},
    {"", "x rate=1\na dead-letter=b\nb dead-letter=a",
     "line 2: dead-letter tubes would form a cycle"},
    {"a* dead-letter=b1", "b* dead-letter=a1", "line 1: dead-letter tubes would form a cycle"},
    {"a dead-letter=z\na* dead-letter=b\nb dead-letter=a", "a dead-letter=off",
     "would form a cycle"},
    {"a1* dead-letter=z\na* dead-letter=b\nb dead-letter=a1", "a1* dead-letter=off",
     "form a cycle"},
    {"m lanes=on", "m dead-letter=m/failed", "line 1: the dead-letter tube is a lane"},
    {"m dead-letter=m/failed", "m lanes=on", "the dead-letter tube is a lane"},
};

TEST_EACH(bad_text_names_its_line_and_changes_nothing, ROWS(refused))
{
    struct peer *admin = first_peer();
    set(admin, refused[_i].before);
    const char *before = rules_of(admin);

    for (int i = 0; i < 2; i++) {
        const char *reply =
            with_text(admin, i ? "set-policies merge" : "check-policies merge", refused[_i].text);
        ck_assert(test_starts_with(reply, "BAD_FORMAT "));
        assert_contains(reply, refused[_i].reply);
    }
    ck_assert_str_eq(rules_of(admin), before);
}

TEST(a_file_reads_the_same_however_it_was_saved)
{
    struct peer *admin = first_peer();
    set(admin, "\xef\xbb\xbf# policies\r\n\r\n  007\tttl=1h30m  rate=5/250ms # why\r\nb*\r"
               "\xef\xbb\xbf"
               "b* unique=on");
    ck_assert_str_eq(rules_of(admin), "- tube: \"007\"\n  rate: 5/0.25\n  ttl: 5400\n"
                                      "- tube: \"b*\"\n  unique: on\n");
}

TEST(replacing_clears_what_the_text_lacks)
{
    struct peer *admin = first_peer();
    set(admin, "a rate=1 ttl=5\nb rate=2");
    assert_contains(with_text(admin, "check-policies replace", "a rate=3"),
                    "deletes: 0\nchanges:\n- tube: a\n  key: rate\n  from: 1\n  to: 3\n"
                    "- tube: a\n  key: ttl\n  from: 5\n  to: off\n"
                    "- tube: b\n  key: rate\n  from: 2\n  to: off\n");
    ck_assert_str_eq(with_text(admin, "set-policies replace", "a rate=3"), "POLICY_SET");
    ck_assert_str_eq(rules_of(admin), "- tube: a\n  rate: 3\n");
    assert_contains(with_text(admin, "check-policies replace", "a rate=3"), "changes: []\n");
}

static void note_result(void *owner, enum result result, const struct policy_change *change)
{
    *(enum result *)owner = result;
}

static void apply_file(struct peer *peer, const char *text)
{
    struct engine *engine = peer->sim->engine;
    struct policy_change *change = policy_change_new(engine, POLICY_FILE);
    enum result result = RESULT_PENDING;

    ck_assert(policy_change_set_text(engine, change, text_of(text), policy_text_parse_line));
    policy_change_submit(engine, change, note_result, &result);
    sim_settle(peer->sim);
    ck_assert_int_eq(result, RESULT_OK);
}

TEST(a_key_that_leaves_the_file_is_cleared_and_one_set_by_hand_stays)
{
    struct peer *admin = first_peer();
    apply_file(admin, "a rate=1 ttl=5 burst=2\nb rate=2");
    tell(admin, "set-policy a max-jobs 9 burst 3", "POLICY_SET");
    apply_file(admin, "a rate=1");
    ck_assert_str_eq(rules_of(admin), "- tube: a\n  max-jobs: 9\n  rate: 1\n  burst: 3\n");
}

TEST(a_check_counts_the_jobs_that_would_be_deleted)
{
    struct peer *admin = first_peer();
    put_many(admin, 2 * ENGINE_SLICE, 0);
    put_many(admin, 5, 100);
    sim_wait(admin->sim, 10 * SECOND);
    put_many(admin, 7, 0);
    reserve_many(admin, 1);

    counts(admin, "check-policy default ttl 10", "deletes", 2 * ENGINE_SLICE - 1);
    counts(admin, "check-policy * ttl 10", "deletes", 2 * ENGINE_SLICE - 1);
    counts(admin, "check-policy default ttl 11", "deletes", 0);
    counts(admin, "check-policy default ttl 1 dead-letter d", "deletes", 0);
    ck_assert_str_eq(rules_of(admin), "[]\n");
    tell(admin, "set-policy default ttl 10", "POLICY_SET");
    counts(admin, "stats-policy default", "expired", 2 * ENGINE_SLICE - 1);
}

TEST(changes_take_turns_and_outlive_their_connections)
{
    struct peer *first = first_peer(), *second = another_peer(first);
    put_many(first, 5 * ENGINE_SLICE, 0);
    queue(first, "set-policy default unique on dead-letter a");
    queue(second, "set-policy a dead-letter default");
    sim_turn(first->sim);
    session_close(&first->session);
    hear_now(second, "BAD_FORMAT");
    tell(second, "put 0 0 60 6\r\n005000", "INSERTED 5000");
}

TEST(a_worker_that_polls_does_not_take_the_turn_of_one_that_has_waited_longer)
{
    struct peer *first = first_peer(), *poller = another_peer(first);

    tell(first, "set-policy default rate 2", "POLICY_SET");
    put_many(first, 10, 0);
    reserve_many(first, 1);
    tell(first, "reserve", "");
    for (int id = 2; id < 10; id += 2) {
        tell(poller, "reserve-with-timeout 0", "");
        sim_wait(first->sim, 503 * MILLISECOND);
        hear_now(first, test_format("RESERVED %d 6\r\n%06d", id, id));
        sim_wait(first->sim, 503 * MILLISECOND);
        hear_now(poller, "TIMED_OUT");
        reserve_many(first, 1);
        tell(first, "reserve", "");
    }
}
