/* The YAML of the three stats commands, on whose exact shape clients depend. */
#include "steps.h"

#include <ctype.h>

static const char standard_keys[] =
    "current-jobs-urgent current-jobs-ready current-jobs-reserved current-jobs-delayed "
    "current-jobs-buried cmd-put cmd-peek cmd-peek-ready cmd-peek-delayed cmd-peek-buried "
    "cmd-reserve cmd-reserve-with-timeout cmd-delete cmd-release cmd-use cmd-watch cmd-ignore "
    "cmd-bury cmd-kick cmd-touch cmd-stats cmd-stats-job cmd-stats-tube cmd-list-tubes "
    "cmd-list-tube-used cmd-list-tubes-watched cmd-pause-tube job-timeouts total-jobs "
    "max-job-size current-tubes current-connections current-producers current-workers "
    "current-waiting total-connections pid version rusage-utime rusage-stime uptime "
    "binlog-oldest-index binlog-current-index binlog-records-migrated binlog-records-written "
    "binlog-max-size draining id hostname os platform ";

/* The keys of a flat mapping, each followed by a space. */
static const char *keys_of(const char *yaml)
{
    const char *keys = "";

    ck_assert_mem_eq(yaml, "---\n", 4);
    for (const char *line = yaml + 4; *line; line = strchr(line, '\n') + 1) {
        int length = (int)strspn(line, "abcdefghijklmnopqrstuvwxyz0123456789-");
        ck_assert_msg(length > 0 && strncmp(line + length, ": ", 2) == 0, "not flat: %s", line);
        keys = test_format("%s%.*s ", keys, length, line);
    }
    return keys;
}

TEST(stats_has_the_standard_keys_first)
{
    const char *keys = keys_of(ask_body(dial_new_server(""), "stats"));

    ck_assert_str_eq(test_format("%.*s", (int)strlen(standard_keys), keys), standard_keys);
    assert_contains(keys + strlen(standard_keys), "build-version ");
}

TEST(stats_describes_the_server_in_values_that_read_as_text)
{
    struct test_server *server = test_server_start("");
    struct test_client *client = dial(server);

    ck_assert_int_eq(ask_number(client, "stats", "pid"), server->pid);
    expect_field(client, "stats", "version", "\"1.13\"");
    assert_contains(ask_field(client, "stats", "build-version"), BUILD_VERSION);
    expect_field(client, "stats", "hostname", test_run(NULL, "printf '\"%%s\"' $(uname -n)").out);
    ck_assert_int_eq(ask_field(client, "stats", "os")[0], '"');
    ck_assert_int_eq(ask_field(client, "stats", "platform")[0], '"');
    ck_assert(isalpha(ask_field(client, "stats", "id")[0]));
    ck_assert_str_ne(ask_field(client, "stats", "id"),
                     ask_field(dial_new_server(""), "stats", "id"));
}

TEST(stats_job_tells_the_history_of_a_job)
{
    struct test_client *client = dial_new_server("");

    bury_job(client, put_job(client, "x"));
    ask(client, "kick 1", "KICKED 1");
    for (int i = 0; i < 2; i++) {
        reserve_job(client, 1);
        ask(client, "release 1 5 0", "RELEASED");
    }
    const char *yaml = ask_body(client, "stats-job 1");
    ck_assert_str_eq(keys_of(yaml), "id tube state pri age delay ttr time-left file reserves "
                                    "timeouts releases buries kicks ");
    assert_contains(yaml, "---\nid: 1\ntube: default\nstate: ready\npri: 5\n");
    assert_contains(yaml, "\ndelay: 0\nttr: 60\ntime-left: 0\nfile: 0\nreserves: 3\ntimeouts: 0\n"
                          "releases: 2\nburies: 1\nkicks: 1\n");
}

TEST(stats_tube_counts_jobs_and_connections)
{
    struct test_server *server = test_server_start("");
    struct test_client *client = dial(server);

    put_one_in_each_state(client);
    ask(client, "put 1023 0 60 1\r\ne", "INSERTED 5");
    ask(client, "put 1024 0 60 1\r\nf", "INSERTED 6");
    ask(client, "delete 1", "DELETED");
    ask(dial(server), "use other", "USING other");
    ck_assert_str_eq(ask_body(client, "stats-tube default"),
                     "---\nname: default\ncurrent-jobs-urgent: 1\ncurrent-jobs-ready: 2\n"
                     "current-jobs-reserved: 1\ncurrent-jobs-delayed: 1\ncurrent-jobs-buried: 1\n"
                     "total-jobs: 6\ncurrent-using: 1\ncurrent-watching: 2\ncurrent-waiting: 0\n"
                     "cmd-delete: 1\ncmd-pause-tube: 0\npause: 0\npause-time-left: 0\n");
}

static const char *const counted[] = {
    "put 0 0 60 1\r\nx",
    "reserve",
    "reserve-with-timeout 0",
    "peek 1",
    "peek-ready",
    "peek-delayed",
    "peek-buried",
    "touch 1",
    "release 1 0 0",
    "bury 1 0",
    "kick 1",
    "stats-job 1",
    "delete 1",
    "use a",
    "watch a",
    "ignore a",
    "stats-tube a",
    "list-tubes",
    "list-tube-used",
    "list-tubes-watched",
    "pause-tube a 0",
};

TEST(each_command_is_counted_at_once_for_every_connection)
{
    struct test_server *server = test_server_start("");
    struct test_client *client = dial(server), *observer = dial(server);

    for (int i = 0; i < ROWS(counted); i++) {
        const char *key = test_format("cmd-%.*s", (int)strcspn(counted[i], " "), counted[i]);
        expect_field(observer, "stats", key, "0");
        say(client, "%s", counted[i]);
        hear(client);
        expect_field(observer, "stats", key, "1");
    }
    ck_assert_int_eq(ask_number(observer, "stats", "cmd-stats"), 2 * ROWS(counted) + 1);
}

TEST(connections_are_counted_by_what_they_have_done)
{
    struct test_server *server = test_server_start("");
    struct test_client *observer = dial(server), *producer = dial(server);
    struct test_client *worker = dial_tube(server, "empty");

    put_job(producer, "x");
    start_waiting(worker, observer, 1);
    expect_field(observer, "stats-tube empty", "current-waiting", "1");
    assert_contains(ask_body(observer, "stats"),
                    "current-connections: 3\ncurrent-producers: 1\ncurrent-workers: 1\n");
    hang_up(producer);
    hang_up(worker);
    await_field(observer, "stats", "current-connections", "1");
    assert_contains(ask_body(observer, "stats"), "current-producers: 0\ncurrent-workers: 0\n"
                                                 "current-waiting: 0\ntotal-connections: 3\n");
}

static const struct {
    const char *name;
    bool quoted;
} names[] = {
    {"mail", false}, {"a.b/c-1", false}, {"v2", false},  {"nothing", false},   {"007", true},
    {"12", true},    {"1.5", true},      {"1e3", true},  {"0x1f", true},       {"1_000", true},
    {"+1", true},    {".inf", true},     {"true", true}, {"False", true},      {"no", true},
    {"on", true},    {"null", true},     {"NULL", true}, {"2024-01-01", true},
};

TEST(a_name_is_quoted_only_where_yaml_would_misread_it_and_never_in_lists)
{
    struct test_server *server = test_server_start("");

    for (int i = 0; i < ROWS(names); i++) {
        const char *name = names[i].name;
        const char *shown = names[i].quoted ? test_format("\"%s\"", name) : name;
        struct test_client *client = dial_tube(server, name);
        expect_job(client, put_job(client, "x"), "tube", shown);
        expect_field(client, test_format("stats-tube %s", name), "name", shown);
        assert_contains(ask_body(client, "list-tubes"), test_format("\n- %s\n", name));
        assert_contains(ask_body(client, "list-tubes-watched"), test_format("\n- %s\n", name));
    }
}
