/* Using, watching, listing and pausing tubes. */
#include "steps.h"

TEST(a_new_connection_uses_and_watches_default)
{
    struct test_client *client = dial_new_server("");

    ask(client, "list-tube-used", "USING default");
    ask(client, "list-tubes-watched", "OK 14\r\n---\n- default\n");
    ask(client, "list-tubes", "OK 14\r\n---\n- default\n");
}

TEST(the_last_watched_tube_stays)
{
    struct test_client *client = dial_new_server("");

    ask(client, "watch a", "WATCHING 2");
    ask(client, "watch a", "WATCHING 2");
    ask(client, "ignore unknown", "WATCHING 2");
    ask(client, "ignore default", "WATCHING 1");
    ask(client, "ignore a", "NOT_IGNORED");
    ask(client, "ignore default", "WATCHING 1");
}

TEST(lists_keep_the_order_of_creation_and_of_watching)
{
    struct test_client *client = dial_new_server("");

    ask(client, "use b", "USING b");
    ask(client, "watch d", "WATCHING 2");
    ask(client, "watch c", "WATCHING 3");
    ask(client, "watch a", "WATCHING 4");
    ask(client, "watch b", "WATCHING 5");
    ask(client, "ignore d", "WATCHING 4");
    ck_assert_str_eq(ask_body(client, "list-tubes"), "---\n- default\n- b\n- c\n- a\n");
    ck_assert_str_eq(ask_body(client, "list-tubes-watched"), "---\n- default\n- c\n- a\n- b\n");
}

TEST(a_tube_lasts_while_it_has_a_job_a_user_or_a_watcher)
{
    struct test_server *server = test_server_start("");
    struct test_client *client = dial_tube(server, "a"), *passer_by = dial_tube(server, "b");

    put_job(passer_by, "x");
    hang_up(passer_by);
    await_field(client, "stats", "current-connections", "1");
    expect_field(client, "stats-tube b", "current-jobs-ready", "1");
    ask(client, "delete 1", "DELETED");
    ask(client, "stats-tube b", "NOT_FOUND");
    ask(client, "use c", "USING c");
    ck_assert_str_eq(ask_body(client, "list-tubes"), "---\n- default\n- a\n- c\n");
}

TEST(a_name_has_up_to_200_allowed_characters)
{
    struct test_client *client = dial_new_server("");
    const char *longest = repeated('n', 200);

    ask(client, "use AZaz09-+/;.$_()", "USING AZaz09-+/;.$_()");
    ask(client, test_format("use %s", longest), test_format("USING %s", longest));
    ask(client, test_format("use %sn", longest), "BAD_FORMAT");
    ask(client, "use -a", "BAD_FORMAT");
    for (const char *bad = "!\"#%&'*,:<=>?@[\\]^`{|}~\t\x7f\xc3"; *bad; bad++)
        ask(client, test_format("watch a%cb", *bad), "BAD_FORMAT");
}

TEST(a_paused_tube_hands_out_nothing_until_the_pause_is_ended)
{
    struct test_server *server = test_server_start("");
    struct test_client *client = dial(server), *worker = dial(server);

    ask(client, "pause-tube unknown 1", "NOT_FOUND");
    ask(client, "pause-tube default 600", "PAUSED");
    expect_field(client, "stats-tube default", "pause", "600");
    put_job(client, "a");
    put_job(dial_tube(server, "free"), "b");
    ask(worker, "watch free", "WATCHING 2");
    ask(worker, "reserve", "RESERVED 2 1\r\nb");
    start_waiting(worker, client, 1);
    ask(client, "pause-tube default 0", "PAUSED");
    expect(worker, "RESERVED 1 1\r\na");
    expect_field(client, "stats-tube default", "pause-time-left", "0");
}
