/* How replies are written, kept and let go. */
#include "harness/dialogue.h"
#include "harness/faults.h"

#include <stdlib.h>

static const char *const quoted_names[] = {
    "007",   "1",    "+1",    "1.5",  "1.",  ".5", "1e3", "1E-3", "1_000", "0x1F",       "0o17",
    "0b101", "true", "False", "NULL", "yes", "no", "on",  "off",  ".inf",  "2024-01-01", ".NaN",
};

TEST_EACH(a_name_is_quoted_if_yaml_would_misread_it, ROWS(quoted_names))
{
    struct peer *peer = first_peer();
    const char *name = quoted_names[_i];

    answer_to(peer, "use %s\r\nput 0 0 60 0\r\n", name);
    assert_contains(answer_to(peer, "stats-tube %s", name), test_format("name: \"%s\"\n", name));
    assert_contains(answer_to(peer, "stats-job 1"), test_format("tube: \"%s\"\n", name));
    assert_contains(answer_to(peer, "list-tubes"), test_format("\n- %s\n", name));
}

static const char *const bare_names[] = {
    "mail", "e3",   "1e",    "1a",        "0x",   "0b2",   "1.2.3",   "+",        ".",
    "_1",   "nope", "truer", "2024-01-x", "$(x)", "a;b/c", "2024-01", "24-01-01", "2024-01-011",
};

TEST_EACH(any_other_name_is_bare, ROWS(bare_names))
{
    const char *name = bare_names[_i];
    assert_contains(answer_to(first_peer(), "use %s\r\nstats-tube %s", name, name),
                    test_format("name: %s\n", name));
}

TEST(a_strange_host_name_stays_one_string)
{
    struct peer *peer = first_peer();
    peer->sim->service.facts.hostname = "a\"\nb: \\";
    shows(peer, "stats", "hostname: \"a\\x22\\x0ab: \\x5c\"");
}

TEST(help_knows_every_command)
{
    struct peer *peer = first_peer();
    const char *all = answer_to(peer, "help");

    for (int id = 0; id < COMMAND_COUNT; id++) {
        assert_contains(all, test_format("\n%s ", commands[id].name.data));
        assert_contains(answer_to(peer, "help %s", commands[id].name.data), commands[id].summary);
    }
    assert_contains(answer_to(peer, "help set-policy"), "max-attempts <count>");
    tell(peer, "help me", "NOT_FOUND");
}

TEST(a_role_limits_the_commands_and_a_refused_body_is_not_run)
{
    struct peer *peer = first_peer();
    peer->session.role = ROLE_OBSERVER;
    tell(peer, "put 0 0 60 4\r\nquit\r\npeek 1", "INTERNAL_ERROR UNAUTHORIZED\r\nNOT_FOUND");
    peer->session.role = ROLE_CLIENT;
    tell(peer, "put 0 0 60 0\r\n\r\nflush-tube default", "INSERTED 1\r\nUNAUTHORIZED");
    tell(peer, "auth " SIM_TOKEN "\r\nflush-tube default", "AUTHENTICATED\r\nFLUSHED 1");
    tell(peer, "auth a\r\nauth b\r\nauth c\r\nauth " SIM_TOKEN,
         "UNAUTHORIZED\r\nUNAUTHORIZED\r\nUNAUTHORIZED");
    ck_assert(session_is_over(&peer->session));
}

static const char *const tube_choices[] = {"use new", "watch new", "ignore default"};

TEST_EACH(a_refused_choice_of_tube_ends_the_connection, 2 * ROWS(tube_choices) - 1)
{
    struct peer *peer = first_peer();
    bool by_role = _i < ROWS(tube_choices);

    if (by_role)
        peer->session.role = ROLE_NONE;
    queue(peer, "%s", tube_choices[_i % ROWS(tube_choices)]);
    faults_start(&peer->sim->memory, 1, !by_role); /* after the output */
    tell(peer, "list-tube-used", by_role ? "INTERNAL_ERROR UNAUTHORIZED" : "OUT_OF_MEMORY");
    ck_assert(session_is_over(&peer->session));
}

static const struct {
    const char *lines, *replies;
    bool ends;
} after_a_bad_name[] = {
    {"use -a\r\nput 0 0 60 4\r\nquit\r\nstats", "BAD_FORMAT\r\nBAD_FORMAT", true},
    {"use a b\r\nkick 1", "BAD_FORMAT\r\nBAD_FORMAT", true},
    {"use a\npeek-ready", "BAD_FORMAT\r\nBAD_FORMAT", true},
    {"use -a\r\nuse a\r\nput 0 0 60 0\r\n", "BAD_FORMAT\r\nUSING a\r\nINSERTED 2", false},
    {"use -a\r\ndelete 1", "BAD_FORMAT\r\nDELETED", false},
    {"watch -a\r\nignore default\r\nreserve", "BAD_FORMAT\r\nNOT_IGNORED\r\nBAD_FORMAT", true},
    {"watch -a\r\nwatch a\r\nreserve", "BAD_FORMAT\r\nWATCHING 2\r\nRESERVED 1 1\r\nx", false},
    {"ignore -a\r\nreserve", "BAD_FORMAT\r\nRESERVED 1 1\r\nx", false},
};

TEST_EACH(a_mistyped_tube_never_leads_to_the_wrong_one, ROWS(after_a_bad_name))
{
    struct peer *peer = first_peer();
    tell(peer, "put 0 0 60 1\r\nx", "INSERTED 1");
    tell(peer, after_a_bad_name[_i].lines, after_a_bad_name[_i].replies);
    ck_assert(session_is_over(&peer->session) == after_a_bad_name[_i].ends);
}

TEST(a_peer_that_has_seen_its_tube_refused_goes_on_as_before)
{
    struct peer *peer = first_peer();
    tell(peer, "use a@b", "BAD_FORMAT");
    tell(peer, "put 0 0 60 1\r\nx", "INSERTED 1");
    tell(peer, "watch a@b", "BAD_FORMAT");
    tell(peer, "reserve", "RESERVED 1 1\r\nx");
}

TEST(delete_batch_takes_a_thousand_ids_of_any_length)
{
    struct peer *peer = first_peer();
    const char *ids = "";

    put_many(peer, 600, 0);
    for (int id = 1; id <= COMMAND_MAX_PAGE; id++)
        ids = test_format("%s %020d", ids, id);
    tell(peer, test_format("delete-batch%s 1", ids), "BAD_FORMAT");
    tell(peer, test_format("delete-batch%s%s", ids, ids), "BAD_FORMAT");
    tell(peer, "delete-batch 1 x", "BAD_FORMAT");
    tell(peer, test_format("delete-batch%s", ids), "DELETED_BATCH 600 400");
}

static const char *big_body(char letter)
{
    char *body = test_keep(calloc(1, 10001));
    for (int i = 0; i < 10000; i++)
        body[i] = (char)(letter + i % 7);
    return body;
}

static const size_t read_sizes[] = {1, 7, 4096, 10000, SIZE_MAX};

TEST_EACH(big_bodies_arrive_whole_although_their_jobs_are_gone, ROWS(read_sizes))
{
    struct peer *reader = first_peer(), *other = another_peer(reader);
    const char *a = big_body('a'), *b = big_body('A');

    answer_to(other, "use t\r\nput 0 0 60 10000 idp:k\r\n%s\r\nput 0 0 60 10000\r\n%s", a, b);
    reader->read_size = 0;
    tell(reader, "peek 1\r\npeek 2\r\npeek 3\r\npeek 1", "");
    tell(other, "use default\r\nflush-tube t", "USING default\r\nFLUSHED 2");
    reader->read_size = read_sizes[_i];
    const char *expected = test_format(
        "FOUND 1 10000\r\n%s\r\nFOUND 2 10000\r\n%s\r\nNOT_FOUND\r\nFOUND 1 10000\r\n%s", a, b, a);
    ck_assert(strcmp(heard(reader), expected) == 0);
}

TEST(a_peer_that_does_not_read_is_not_served_further)
{
    struct peer *peer = first_peer();
    answer_to(peer, "put 0 0 60 10000\r\n%s", big_body('a'));
    peer->read_size = 0;
    for (int i = 0; i < 100; i++)
        queue(peer, "peek 1");
    sim_settle(peer->sim);
    ck_assert_uint_lt(output_length(peer->session.output), SESSION_OUTPUT_LIMIT + 11000);
    peer->read_size = SIZE_MAX;
    heard(peer);
    counts(peer, "stats", "cmd-peek", 100);
}

TEST(a_put_that_drain_overtakes_is_refused)
{
    struct peer *producer = first_peer(), *admin = another_peer(producer);
    tell(producer, "put 0 0 60 1", "");
    tell(admin, "drain", "DRAINING");
    tell(producer, "a\r\npeek-ready", "DRAINING\r\nNOT_FOUND");
}

static bool fail_to_store(struct failover *failover, bool is_draining)
{
    return false;
}

TEST(a_drain_that_cannot_be_stored_is_a_failure_to_the_host_too)
{
    static struct failover failover = {.set_draining = fail_to_store};
    struct peer *admin = first_peer();

    admin->sim->service.failover = &failover;
    tell(admin, "drain", "OUT_OF_MEMORY");
    ck_assert_int_eq(session_outcome(&admin->session), OUTCOME_NO_ROOM);
}

static const char *const unfinished_business[] = {"put 0 0 60 9 idp:k", "reserve", "peek 1"};

TEST_EACH(a_connection_can_be_closed_in_the_middle_of_anything, ROWS(unfinished_business))
{
    struct peer *stuck = first_peer(), *admin = another_peer(stuck);
    answer_to(stuck, "put 0 0 60 10000\r\n%s\r\nreserve", big_body('a'));
    stuck->read_size = 0;
    tell(stuck, unfinished_business[_i], "");
    tell(admin, "close-connection 1\r\nclose-connection 1", "CLOSED\r\nNOT_FOUND");
    tell(admin, "delete 1\r\nclose-connection 2\r\nstats", "DELETED\r\nCLOSED");
}

TEST(a_listing_names_only_so_many_of_a_connections_tubes_and_jobs)
{
    struct peer *peer = first_peer();
    put_many(peer, 150, 0);
    reserve_many(peer, 150);
    for (int i = 2; i <= 150; i++)
        queue(peer, "watch t%d", i);
    heard(peer);
    const char *listing = answer_to(peer, "list-connections");
    assert_contains(listing, ", t100]\n  watch-count: 150\n");
    assert_contains(listing, ", 100]\n  job-count: 150\n");
}
