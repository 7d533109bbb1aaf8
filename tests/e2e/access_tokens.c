/* The token file, and reloading it. */
#include "access.h"

#include <unistd.h>

static const char *const good_files[] = {
    "client " CLIENT_TOKEN,
    "client " CLIENT_TOKEN "\r\nadmin " ADMIN_TOKEN "\r\n",
    "admin " ADMIN_TOKEN "\rclient " CLIENT_TOKEN "\r",
    "\xEF\xBB\xBF"
    "client " CLIENT_TOKEN "\n",
    "# caf\xC3\xA9\n\n \t\n  Client\t " CLIENT_TOKEN " # the shop\n#admin " CLIENT_TOKEN "\n",
    "client " CLIENT_TOKEN "\nclient " CLIENT_TOKEN "\n",
};

TEST_EACH(a_file_is_read_as_people_save_it, ROWS(good_files))
{
    const char *flags = test_format("--token-file %s", token_file(good_files[_i]));
    expect_role(log_in(dial_new_server(flags), CLIENT_TOKEN), "client");
}

static const struct {
    const char *text, *cause;
} bad_files[] = {
    {"", "holds no tokens"},
    {"# none yet\n", "holds no tokens"},
    {"admin token-of-15-chr\n", "line 1: the token is too short"},
    {"\r\n\r\n" ADMIN_TOKEN " admin\r\n", "line 3: expected observer, client or admin"},
    {"none " ADMIN_TOKEN "\n", "expected observer, client or admin"},
    {"admin\n", "no token after the role"},
    {"admin " ADMIN_TOKEN " token-of-more\n", "more after the token"},
    {"admin \"" ADMIN_TOKEN "\"\n", "without quotes"},
    {"admin " ADMIN_TOKEN "\xC2\xA0\n", "not printable ASCII"},
    {ALL_TOKENS "admin " CLIENT_TOKEN, "line 4: an earlier line gives this token another role"},
};

TEST_EACH(a_bad_file_is_refused_without_showing_it, ROWS(bad_files))
{
    const char *flags = test_format("--token-file %s", token_file(bad_files[_i].text));
    ck_assert_ptr_null(strstr(expect_no_start(flags, bad_files[_i].cause), "token-of"));
}

TEST(a_file_that_is_no_text_is_refused)
{
    const char *directory = test_directory(), *flags = test_format("--token-file %s/t", directory);

    expect_no_start(flags, "No such file");
    ck_assert_int_eq(mkfifo(test_format("%s/t", directory), 0600), 0);
    expect_no_start(flags, "not a regular file");
    test_run(NULL, "cd %s && rm t && printf '\\377\\376a\\0d\\0' >t", directory);
    expect_no_start(flags, "UTF-16");
    test_run(NULL, "head -c 1048577 /dev/zero >%s/t", directory);
    expect_no_start(flags, "bigger than 1 MiB");
}

TEST(the_limits_are_1000_tokens_of_16_to_256_characters)
{
    const char *path = token_file(""), *flags = test_format("--token-file %s", path);

    test_run(NULL, "{ seq -f 'client %%016.0f' 999; printf 'admin %%0256d\\n' 0; } >%s", path);
    struct test_client *client = dial_new_server(flags);
    expect_role(log_in(client, "0000000000000999"), "client");
    expect_role(log_in(client, test_format("%0256d", 0)), "admin");

    test_run(NULL, "echo admin " ADMIN_TOKEN " >>%s", path);
    expect_no_start(flags, "more than 1000 tokens");
    write_private_file(path, test_format("admin %0257d", 0));
    expect_no_start(flags, "longer than 256");
}

TEST(a_file_that_anyone_can_read_earns_a_warning)
{
    const char *path = token_file(ALL_TOKENS);
    struct test_server *server = test_server_start(test_format("--token-file %s", path));

    ck_assert_ptr_null(strstr(test_server_log(server), "warning"));
    chmod(path, 0644);
    reload(server, "warning: any user can read");
}

TEST(a_reload_closes_only_connections_whose_token_is_gone)
{
    enum { WORKERS = 300 }; /* more than are reviewed in a turn */
    const char *path = token_file(ALL_TOKENS);
    struct test_server *server = test_server_start(test_format("--token-file %s", path));
    struct test_client *admin = log_in(dial(server), ADMIN_TOKEN), *workers[WORKERS];

    for (int i = 0; i < WORKERS; i++)
        workers[i] = log_in(dial(server), CLIENT_TOKEN);
    struct test_client *promoted = log_in(dial(server), OBSERVER_TOKEN);
    reserve_job(workers[0], put_job(admin, "x"));

    write_private_file(path,
                       "client a-brand-new-token\nadmin " OBSERVER_TOKEN "\nadmin " ADMIN_TOKEN);
    reload(server, "reloaded the tokens");
    for (int i = 0; i < WORKERS; i++)
        expect_closed(workers[i]);
    expect_state(admin, 1, "ready");
    expect_role(promoted, "admin");
    ask(dial(server), "auth " CLIENT_TOKEN, "UNAUTHORIZED");
    expect_role(log_in(dial(server), "a-brand-new-token"), "client");
}

TEST(a_worker_that_becomes_an_observer_stops_waiting)
{
    const char *path = token_file(ALL_TOKENS);
    struct test_server *server = test_server_start(test_format("--token-file %s", path));
    struct test_client *worker = log_in(dial(server), CLIENT_TOKEN);

    start_waiting(worker, log_in(dial(server), ADMIN_TOKEN), 1);
    write_private_file(path, "observer " CLIENT_TOKEN);
    reload(server, "reloaded the tokens");
    expect(worker, "TIMED_OUT");
    expect_role(worker, "observer");
}

TEST_EACH(a_bad_reload_keeps_the_old_tokens, ROWS(bad_files))
{
    const char *path = token_file(ALL_TOKENS);
    struct test_server *server = test_server_start(test_format("--token-file %s", path));
    struct test_client *client = log_in(dial(server), CLIENT_TOKEN);

    write_private_file(path, bad_files[_i].text);
    reload(server, "kept the old tokens");
    assert_contains(test_server_log(server), bad_files[_i].cause);
    expect_role(client, "client");
    expect_role(log_in(dial(server), OBSERVER_TOKEN), "observer");
}

TEST(a_reload_with_nothing_to_reload_is_harmless)
{
    struct test_server *server = test_server_start("");
    struct test_client *client = dial(server);

    reload(server, "nothing to reload");
    expect_role(client, "admin");
}

TEST(a_file_is_read_before_the_user_changes)
{
    test_needs_root();
    struct test_server *server = start_with_tokens("-u nobody");

    test_server_await_log(server, "so SIGHUP will not reload it");
    reload(server, "kept the old tokens");
    expect_role(log_in(dial(server), CLIENT_TOKEN), "client");
}
