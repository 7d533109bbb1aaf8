/* Every role against every command of the table, and `auth`. */
#include "access.h"
#include "protocol/command.h"

#define REFUSED "INTERNAL_ERROR UNAUTHORIZED"

static const char *const tokens[] = {NULL, OBSERVER_TOKEN, CLIENT_TOKEN, ADMIN_TOKEN};

/* What the roles promise, written down apart from the table's own column. */
static enum role promised_role(const struct command *command)
{
    static const char *const looks[] = {"peek", "stats",  "list-", "scan-",    "use",
                                        "help", "check-", "find-", "describe-"};
    static const char *const works[] = {"reserve-", "delete-", "annotate-", "import-"};
    ptrdiff_t id = command - commands;

    if (id == COMMAND_AUTH || id == COMMAND_QUIT)
        return ROLE_NONE;
    for (int i = 0; i < ROWS(looks); i++) {
        if (test_starts_with(command->name.data, looks[i]))
            return ROLE_OBSERVER;
    }
    for (int i = 0; i < ROWS(works); i++) {
        if (test_starts_with(command->name.data, works[i]))
            return ROLE_CLIENT;
    }
    return id < COMMAND_FIRST_ADDITION ? ROLE_CLIENT : ROLE_ADMIN;
}

static const char *example_of(const struct command *command)
{
    static const char *const values[] = {
        [ARGUMENT_U32] = "1",       [ARGUMENT_U64] = "1",        [ARGUMENT_PAGE_SIZE] = "1",
        [ARGUMENT_SECONDS] = "0",   [ARGUMENT_TIMEOUT] = "0",    [ARGUMENT_TUBE] = "default",
        [ARGUMENT_WORD] = "off",    [ARGUMENT_STATE] = "buried", [ARGUMENT_BOUND] = "1",
        [ARGUMENT_BODY_SIZE] = "1", [ARGUMENT_TAIL] = "1",       [ARGUMENT_TUBES] = "default",
    };
    const char *line = command->name.data;

    if (command == &commands[COMMAND_AUTH])
        return "auth " ADMIN_TOKEN;
    if (command == &commands[COMMAND_CLOSE_CONNECTION])
        return "close-connection 999";
    if (command == &commands[COMMAND_SET_POLICY] || command == &commands[COMMAND_CHECK_POLICY])
        return test_format("%s default max-attempts 9", line);
    if (command == &commands[COMMAND_SET_POLICIES] || command == &commands[COMMAND_CHECK_POLICIES])
        return test_format("%s merge 1\r\n#", line);
    if (command == &commands[COMMAND_RESERVE_MODE])
        return "reserve-mode fifo";
    for (int i = 0; i < COMMAND_MAX_ARGUMENTS; i++) {
        const struct parameter *parameter = &command->parameters[i];
        if (parameter->type != ARGUMENT_NONE && !parameter->is_optional)
            line = test_format("%s %s", line, values[parameter->type]);
    }
    return command_has_body(command) ? test_format("%s\r\nx", line) : line;
}

TEST_EACH(a_role_may_run_just_its_commands, ROWS(tokens))
{
    struct test_server *server = start_with_tokens("");
    struct test_client *admin = log_in(dial(server), ADMIN_TOKEN);
    enum role role = _i;

    for (const struct command *command = commands; command < commands + COMMAND_COUNT; command++) {
        struct test_client *client = role ? log_in(dial(server), tokens[role]) : dial(server);
        ask(admin, "undrain", "NOT_DRAINING");
        put_job(admin, "for reserve");

        say(client, "%s", example_of(command));
        if (command == &commands[COMMAND_QUIT]) {
            expect_closed(client);
            continue;
        }
        const char *reply = hear(client);
        bool is_refused =
            strcmp(reply, command_is_standard(command) ? REFUSED : "UNAUTHORIZED") == 0;
        ck_assert_msg(is_refused == (role < promised_role(command)) &&
                          !test_starts_with(reply, "BAD_FORMAT"),
                      "%s got '%s' for '%s'", role_name(role), reply, client->said);
        hang_up(client);
    }
}

TEST(a_refused_put_has_its_body_dropped)
{
    struct test_server *server = start_with_tokens("");
    struct test_client *client = dial(server);
    const char *body = test_format("auth " ADMIN_TOKEN "\r\n%100000s", "");

    ask(client, test_format("put 0 0 60 %zu\r\n%s", strlen(body), body), REFUSED);
    expect_role(client, "none");
    expect_field(log_in(client, OBSERVER_TOKEN), "stats", "total-jobs", "0");
}

TEST(commands_may_follow_auth_without_waiting)
{
    struct test_client *client = dial(start_with_tokens(""));
    const char *body = test_format("%60000s", "");

    say(client, "auth " CLIENT_TOKEN "\r\nput 0 0 60 60000\r\n%s\r\nreserve", body);
    expect(client, "AUTHENTICATED");
    expect(client, "INSERTED 1");
    expect(client, test_format("RESERVED 1 60000\r\n%s", body));
    expect_role(client, "client");
}

TEST(three_wrong_tokens_close_the_connection_and_none_is_logged)
{
    struct test_server *server = start_with_tokens("-V");
    struct test_client *client = dial(server);

    ask(client, "auth token-of-the-admi", "UNAUTHORIZED");
    ask(client, "auth " ADMIN_TOKEN "n", "UNAUTHORIZED");
    ask(client, test_format("auth %0300d", 0), "UNAUTHORIZED");
    expect_closed(client);

    assert_contains(test_server_log(server), "its token is not known");
    ck_assert_ptr_null(strstr(test_server_log(server), "token-of"));
}

TEST(a_wrong_token_leaves_the_role_and_a_right_one_replaces_it)
{
    struct test_client *client = log_in(dial(start_with_tokens("")), ADMIN_TOKEN);

    ask(client, "auth wrong", "UNAUTHORIZED");
    expect_role(client, "admin");
    expect_role(log_in(client, OBSERVER_TOKEN), "observer");
}

TEST(without_a_token_file_any_token_is_taken_and_changes_nothing)
{
    expect_role(log_in(dial_new_server(""), "anything"), "admin");
    expect_role(log_in(dial_new_server("--trust 127.0.0.1=observer"), "anything"), "observer");
    ask(dial_new_server("--trust 127.0.0.2=admin"), "auth anything", "UNAUTHORIZED");
}

TEST(a_connection_with_no_role_gets_only_so_many_replies)
{
    struct test_client *client = dial(start_with_tokens(""));
    int replies = 0;

    do
        say(client, "stats");
    while (hear(client) && (size_t)++replies * strlen(REFUSED "\r\n") <= 16 * 1024);
    expect_closed(client);
}

TEST(the_unauthenticated_make_room_for_newcomers_and_members_do_not)
{
    struct test_server *server = start_with_tokens("--max-connections 3");
    struct test_client *member = log_in(dial(server), ADMIN_TOKEN);
    struct test_client *older = dial(server), *newer = dial(server);

    log_in(dial(server), CLIENT_TOKEN);
    expect_closed(older);
    expect_role(newer, "none");
    log_in(dial(server), CLIENT_TOKEN);
    expect_closed(newer);
    expect(dial(server), "OUT_OF_MEMORY");
    expect_role(member, "admin");
}

enum { MOST_UNAUTHENTICATED = 4096 };

TEST(only_so_many_unauthenticated_connections_are_kept)
{
    test_needs(raise_descriptor_limit(MOST_UNAUTHENTICATED + 100), "more descriptors");
    struct test_server *server = start_with_tokens("");
    struct test_client *oldest = dial(server);
    for (int i = 1; i < MOST_UNAUTHENTICATED; i++)
        dial(server);

    expect_role(log_in(dial(server), CLIENT_TOKEN), "client");
    expect_closed(oldest);
    assert_contains(test_server_log(server), "a newcomer needs its place");
}
