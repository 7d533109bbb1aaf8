/* Commands that show an operator what is there. */
#include "protocol/command.h"
#include "steps.h"

#include <arpa/inet.h>

/* The ids of a reply's entries, each followed by a space. */
static const char *ids_in(const char *yaml)
{
    char *ids = test_keep(calloc(strlen(yaml) + 1, 1)), *end = ids;

    while ((yaml = strstr(yaml, "- id: "))) {
        yaml += strlen("- id: ");
        end = stpcpy(mempcpy(end, yaml, strcspn(yaml, "\n")), " ");
    }
    return ids;
}

static void expect_ids(struct test_client *client, const char *command, const char *ids)
{
    const char *found = ids_in(ask_body(client, command));

    ck_assert_str_eq(found, ids);
}

/* Expects a page of `ids`, and returns its cursor. */
static long expect_page(struct test_client *client, const char *command, long cursor,
                        const char *ids)
{
    expect_ids(client, test_format("%s %ld", command, cursor), ids);
    assert_contains(client->reply, "\nnext: ");
    return strtol(strstr(client->reply, "\nnext: ") + strlen("\nnext: "), NULL, 10);
}

TEST(help_covers_every_command)
{
    struct test_client *client = dial_new_server("");
    const char *overview = test_format("%s", ask_body(client, "help"));

    for (int i = 0; i < COMMAND_COUNT; i++) {
        const char *verb = commands[i].name.data;
        assert_contains(overview, verb);
        assert_contains(ask_body(client, test_format("help %s", verb)), commands[i].summary);
    }
    ask(client, "help frobnicate", "NOT_FOUND");
}

TEST(list_jobs_shows_one_state_and_changes_nothing)
{
    struct test_client *client = dial_new_server("");

    expect_ids(client, "list-jobs default ready 10", "");
    put_one_in_each_state(client);
    expect_ids(client, "list-jobs default ready 10", "1 ");
    expect_ids(client, "list-jobs default delayed 10", "2 ");
    expect_ids(client, "list-jobs default reserved 10", "3 ");
    expect_ids(client, "list-jobs default buried 10", "4 ");
    expect_field(client, "list-jobs default buried 10", "next", "0");
    expect_field(client, "list-jobs default buried 10", "pri", "0");
    expect_field(client, "list-jobs default buried 10", "size", "1");
    expect_field(client, "list-jobs default buried 10", "reserves", "1");
    ck_assert_int_lt(ask_number(client, "list-jobs default buried 10", "age"), 60);
    expect_job(client, 1, "reserves", "0");
    ask(client, "list-jobs unknown ready 10", "NOT_FOUND");
}

TEST(paging_misses_no_job_that_stays_while_others_come_and_go)
{
    struct test_client *client = dial_new_server("");
    const char *list = "list-jobs default ready 2";

    put_jobs(client, 7, 1);
    long cursor = expect_page(client, list, 0, "1 2 ");
    ask(client, "delete 2", "DELETED");
    ask(client, "delete 3", "DELETED");
    cursor = expect_page(client, list, cursor, "4 5 ");
    reserve_job(client, 1);
    bury_job(client, 6);
    ask(client, test_format("list-jobs default buried 2 %ld", cursor), "NOT_FOUND");
    ck_assert_int_eq(expect_page(client, list, cursor, "7 "), 0);
}

TEST(a_page_holds_up_to_1000_jobs)
{
    struct test_client *client = dial_new_server("");

    put_jobs(client, 1001, 1);
    long cursor = ask_number(client, "list-jobs default ready 1000", "next");
    ck_assert_int_eq(expect_page(client, "list-jobs default ready 1000", cursor, "1001 "), 0);
    ask(client, "list-jobs default ready 1001", "BAD_FORMAT");
    ask(client, "scan-jobs 1001", "BAD_FORMAT");
}

TEST(scan_jobs_pages_through_every_tube_and_state_by_id)
{
    struct test_server *server = test_server_start("");
    struct test_client *client = dial(server);

    ck_assert_int_eq(expect_page(client, "scan-jobs 3", 0, ""), 0);
    put_one_in_each_state(client);
    put_jobs(dial_tube(server, "other"), 2, 1);
    long cursor = expect_page(client, "scan-jobs 3", 0, "1 2 3 ");
    ask(client, "delete 4", "DELETED");
    ck_assert_int_eq(expect_page(client, "scan-jobs 3", cursor, "5 6 "), 0);
}

TEST(the_holder_of_a_stuck_job_is_found_and_closed)
{
    struct test_server *server = test_server_start("");
    struct test_client *admin = dial(server), *stuck = dial_tube(server, "mail");

    reserve_job(stuck, put_job(stuck, "x"));
    long holder = ask_number(admin, "list-jobs mail reserved 1", "connection");
    const char *entry = test_format("- id: %ld\n", holder);
    assert_contains(ask_body(admin, "list-connections"), entry);
    ask(admin, test_format("close-connection %ld", holder), "CLOSED");
    expect_state(admin, 1, "ready");
    expect_closed(stuck);
    ck_assert_ptr_null(strstr(ask_body(admin, "list-connections"), entry));
    ask(admin, test_format("close-connection %ld", holder), "NOT_FOUND");
}

TEST(list_connections_says_what_each_is_doing)
{
    struct test_server *server = test_server_start("");
    struct test_client *worker = dial_tube(server, "mail"), *admin = dial(server);
    struct sockaddr_in address = {0};
    socklen_t size = sizeof address;

    ask(worker, "watch 007", "WATCHING 2");
    reserve_job(worker, put_job(worker, "x"));
    start_waiting(worker, admin, 1);
    ck_assert_int_eq(getsockname(worker->fd, (struct sockaddr *)&address, &size), 0);

    expect_ids(admin, "list-connections", "1 2 ");
    assert_contains(admin->reply,
                    test_format("- id: 1\n  address: \"127.0.0.1:%d\"\n", ntohs(address.sin_port)));
    assert_contains(admin->reply, "  using: mail\n  watching: [mail, \"007\"]\n  watch-count: 2\n"
                                  "  waiting: true\n  jobs: [1]\n  job-count: 1\n  held-for: ");
    assert_contains(admin->reply, "  waiting: false\n  jobs: []\n");
    ck_assert_int_lt(ask_number(admin, "list-connections", "age"), 60);
    ck_assert_int_lt(ask_number(admin, "list-connections", "idle"), 60);
}

TEST(a_connection_may_close_itself)
{
    struct test_client *client = dial_new_server("");
    long id = ask_number(client, "list-connections", "id");

    ask(client, test_format("close-connection %ld\r\nlist-tube-used", id), "CLOSED");
    expect_closed(client);
}
