/* beanstalkctl with lanes, concurrency keys and groups. */
#include "ctl/run.h"

/* Job 1 is in `mail`, 2 and 3 in `mail/acme`, and 4, which is buried, in `mail/zeta`. */
static struct test_client *server_with_lanes(void)
{
    struct test_client *client = aim_at_new_server("");

    output_of(NULL, "$ctl policy mail lanes=on; $ctl policy 'mail/*' max-reserved=1;"
                    "$ctl policy mail/acme weight=3; $ctl put mail own;"
                    "seq 2 | $ctl put mail/acme --lines; $ctl put mail/zeta z; $ctl put mailbox x");
    bury_job(client, 4);
    return client;
}

TEST(lanes_are_listed_with_their_own_jobs)
{
    server_with_lanes();
    expect_output("$ctl lanes mail | cut -c 1-51 | LC_ALL=C sort",
                  "LANE       WEIGHT  READY  DELAYED  RESERVED  BURIED\n"
                  "mail            1      1        0         0       0\n"
                  "mail/acme       3      2        0         0       0\n"
                  "mail/zeta       1      0        0         0       1\n");
    assert_contains(output_of(NULL, "$ctl lanes mail --json"),
                    "{\"name\": \"mail/acme\", \"weight\": 3,");
    expect_failure("$ctl lanes nope", 1, "no such tube: nope");
}

TEST(looking_kicking_working_and_waiting_cover_lanes)
{
    server_with_lanes();
    expect_output("$ctl jobs mail | cut -c 1-21 | sed 1d | sort",
                  " 1  ready   -        \n 2  ready   mail/acme\n"
                  " 3  ready   mail/acme\n 4  buried  mail/zeta\n");
    expect_failure("$ctl wait mail --time-limit 1ms", 1, "3 jobs left");
    expect_output("$ctl kick mail; $ctl work mail --until-empty -- printenv BEANSTALKD_TUBE | "
                  "sort; $ctl wait mail",
                  "kicked 1 job\nmail\nmail/acme\nmail/acme\nmail/zeta\n");
}

TEST(moving_and_deleting_take_lanes_only_when_asked)
{
    struct test_client *client = server_with_lanes();

    expect_notice("$ctl flush mail --dry-run | tail -n 1", "would delete 1 job\n",
                  "the 3 jobs in the lanes");
    expect_notice("$ctl move mail other", "moved 1 job\n", "--lanes includes them");
    expect_output("$ctl move mail mail/acme --lanes", "moved 1 job\n");
    expect_output("$ctl flush mail --lanes -y", "deleted 3 jobs\n");
    expect_job(client, 5, "tube", "mailbox");
}

/* More lanes than fit in a batch. Each has a ready job, and then buried ones "b" and "a". */
static struct test_client *server_with_many_lanes(void)
{
    struct test_client *client = aim_at_new_server("");

    ask(client, "set-policy m lanes on", "POLICY_SET");
    expect_output("for job in ready/r buried/b buried/a; do seq -f "
                  "\"{\\\"tube\\\":\\\"m/%g\\\",\\\"state\\\":\\\"${job%/*}\\\","
                  "\\\"body\\\":\\\"${job#*/}\\\"}\" 1100; done | $ctl restore",
                  "restored 3300 jobs\n");
    return client;
}

TEST(many_lanes_are_listed_and_dumped_whole)
{
    server_with_many_lanes();
    expect_output(
        "$ctl jobs m -n all | grep m/ | sort -u | wc -l; $ctl jobs m -m a -n all | grep -c m/;"
        "$ctl tubes | grep -c ' 1 .* 2 '; $ctl top -n 1 -i 10ms | grep -c '^m/'",
        "3300\n1100\n1100\n1100\n");
    expect_output("$ctl dump m | grep buried | sed 's/.*\"\\(.\\)\"}/\\1/' | paste - - | uniq -c | "
                  "tr -d ' \\t'",
                  "1100ba\n");
}

TEST(many_lanes_are_changed_up_to_the_count)
{
    struct test_client *client = server_with_many_lanes();

    expect_output("$ctl kick m -n 2101; $ctl move m other --lanes -n 3250; $ctl flush m --lanes -y",
                  "kicked 2101 jobs\nmoved 3250 jobs\ndeleted 50 jobs\n");
    expect_output("$ctl jobs other -n all | grep -c 'ready\\|buried'", "3250\n");
    ck_assert_int_le(ask_number(client, "stats", "current-jobs-buried"), 2200 - 2101);
}

TEST(a_lane_inherits_the_backoff_that_work_leaves_to_it)
{
    struct test_client *client = aim_at_new_server("");

    output_of(NULL, "$ctl policy mail lanes=on backoff=1000; $ctl put mail/acme x");
    expect_failure("$ctl work mail --until-empty -- false", 1, "failed with status 1");
    ck_assert_int_ge(ask_number(client, "stats-job 1", "delay"), 1000);
}

TEST(a_tubes_dump_has_its_lanes_and_their_policies)
{
    server_with_lanes();
    const char *dump = output_of(NULL, "$ctl dump mail");
    expect_notice("$ctl policy 'm*' rate=5; $ctl dump mail | grep -c policy", "3\n",
                  "the policy of m* is left out");

    struct test_client *client = aim_at_new_server("");
    ck_assert_str_eq(output_of(dump, "$ctl restore; $ctl policy | LC_ALL=C sort"),
                     "restored 4 jobs\nmail lanes=on\nmail/* max-reserved=1\nmail/acme weight=3\n");
    expect_field(client, "stats-tube mail", "current-jobs-buried", "1");
}

static void expect_blocker(long id, const char *blocker)
{
    assert_contains(output_of(NULL, test_format("$ctl show %ld | tr -s ' '", id)),
                    test_format("\nblocked-by %s: ", blocker));
}

TEST(put_takes_tags_and_show_says_what_holds_a_job_back)
{
    struct test_client *client = aim_at_new_server("");

    output_of(NULL, "seq 3 | $ctl put default --lines --concurrency-key k:2 --group g;"
                    "$ctl put default last --after g --group h; $ctl put unwatched x");
    reserve_job(client, 1);
    reserve_job(client, 2);
    expect_blocker(3, "concurrency-key");
    expect_blocker(4, "group");
    expect_blocker(5, "no-workers");
    assert_contains(output_of(NULL, "$ctl show 4 --json"), "\"blocked-by\": \"group\"");
    expect_output("$ctl groups | LC_ALL=C sort",
                  "GROUP  PENDING  BURIED  WAITING\ng            3       0        1\n"
                  "h            1       0        0\n");
    assert_contains(output_of(NULL, "$ctl groups g --json"), "\"complete\": false");
    expect_failure("$ctl put a x --group g --after h", 1, "cycle");
    expect_output("$ctl kick default delayed; $ctl kick default delayed --match last; $ctl retry "
                  "default delayed",
                  "kicked 0 jobs\nkicked 0 jobs\nretried 0 jobs\n");
}

/* The ids are not in the order of the chain: `two` has a member that is put last, and is buried. */
TEST(a_chain_of_groups_is_restored_in_order)
{
    struct test_client *client = aim_at_new_server("");

    output_of(NULL,
              "$ctl put a first --group one --concurrency-key k:7; $ctl put a seed --group two;"
              "$ctl put a third --after two; $ctl put a second --after one --group two;"
              "$ctl delete 2; $ctl put a buried --group one");
    bury_job(client, 5);
    const char *dump = output_of(NULL, "$ctl dump");

    client = aim_at_new_server("");
    ck_assert_str_eq(output_of(dump, "$ctl restore"), "restored 4 jobs\n");
    expect_field(client, "describe-job 1", "concurrency-limit", "7");
    expect_output(
        "$ctl work a --until-empty -- cat; $ctl retry a; $ctl work a --until-empty -- cat",
        "firstretried 1 job\nburiedsecondthird");
}

TEST(a_dump_that_would_let_a_job_run_early_fails)
{
    aim_at_new_server("");
    output_of(NULL, "$ctl put a x --group g; $ctl put b y --after g");
    expect_failure("$ctl dump b", 1, "the group g, which has jobs in a: dump that tube too");
    expect_failure("$ctl dump a", 1, "the group g, which jobs in b wait for: dump that tube too");
    expect_output(
        "$ctl dump a b | grep -c body; $ctl delete 2 >/dev/null; $ctl dump a | grep -c body",
        "2\n1\n");
}

static const char *const lost_members[] = {
    "{\"tube\":\"full\",\"group\":\"g\",\"body\":\"x\"}",
    "{\"tube\":\"a\",\"group\":\"g\",\"body\":\"too big\"}",
    "{\"tube\":\"a\",\"group\":\"g\",\"pri\":-1,\"body\":\"x\"}",
};

TEST_EACH(a_job_is_not_restored_without_the_members_that_it_waits_for, ROWS(lost_members))
{
    struct test_client *client = aim_at_new_server("-z 5");

    output_of(NULL, "$ctl policy full max-jobs=1; $ctl put full x");
    expect_failure(test_format("printf '%%s\\n' '%s' '%s' | $ctl restore", lost_members[_i],
                               "{\"tube\":\"b\",\"after\":\"g\",\"body\":\"y\"}"),
                   1, "line 2: not added: it waits for a group");
    expect_field(client, "stats", "total-jobs", "1");
}

TEST(deleting_by_match_does_not_pass_a_group_off_as_done)
{
    struct test_client *client = aim_at_new_server("");

    output_of(NULL,
              "$ctl put a x --group g; $ctl put a y --group unawaited; $ctl put b z --after g");
    expect_failure("$ctl flush a --match x -y", 1,
                   "nothing was deleted: jobs wait for the group g");
    expect_output("$ctl flush a --match y -y; $ctl move a trash --match x; $ctl flush trash -y",
                  "deleted 1 job\nmoved 1 job\ndeleted 1 job\n");
    await_field(client, "describe-job 3", "cause", "group-failed");
}
