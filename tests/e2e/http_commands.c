/* Commands of the protocol, run over HTTP. */
#include "http.h"
#include "protocol/command.h"

#include <signal.h>

TEST(a_job_goes_in_and_comes_out_unchanged)
{
    struct site site = site_start("-z 1M");
    struct test_client *client = dial(site.server);
    const char *body = test_format("\r\n\xff<b>%s\r\n", repeated('x', 500000));
    const char *line = test_format("put 5 0 60 %zu", strlen(body));

    expect_response(fetch(site, test_format("%s&tube=a%%2Bb", command_request("POST", line)), body),
                    200, "INSERTED 1\r\n");
    expect_job(client, 1, "tube", "a+b");
    struct response peeked = get(site, "/api/command?line=peek+1");
    ck_assert(strcmp(peeked.body, test_format("FOUND 1 %zu\r\n%s\r\n", strlen(body), body)) == 0);
    assert_contains(peeked.head, "Content-Type: application/octet-stream");
    assert_contains(peeked.head, "X-Content-Type-Options: nosniff");

    expect_response(post(site, "put 0 0 60 0", ""), 200, "INSERTED 2\r\n");
    expect_field(client, "stats", "cmd-put", "2");
    expect_field(client, "stats", "total-connections", "1");
}

static const struct {
    const char *line, *body;
    int status;
    const char *reply;
} mistakes[] = {
    {"", "", 400, "one command"},
    {"stats\r\ndelete 1", "", 400, "one command"},
    {"stats\ndelete 1", "", 400, "one command"},
    {"stats", "delete 1\r\n", 400, "takes no body"},
    {"put 0 0 60 1", "a\r\ndelete 1", 400, "not the size"},
    {"put 0 0 60 20", "short", 400, "not the size"},
    {"put 0 -1 60 8", "delete 1", 400, "BAD_FORMAT"},
    {"put 0 -1 60 1", "a\r\ndelete 1\r\n", 400, "BAD_FORMAT"},
    {"put 0 0 60 70000", "delete 1\r\n", 413, "JOB_TOO_BIG"},
    {"reserve", "", 400, "cannot hold a job"},
    {"reserve-with-timeout 5", "", 400, "cannot hold a job"},
    {"reserve-job 1", "", 400, "cannot hold a job"},
    {"frobnicate", "", 400, "UNKNOWN_COMMAND"},
    {"delete 2", "", 404, "NOT_FOUND"},
};

TEST_EACH(a_mistake_is_named_and_changes_nothing, ROWS(mistakes))
{
    struct site site = site_start("");
    struct test_client *client = dial(site.server);

    put_job(client, "a");
    expect_response(post(site, mistakes[_i].line, mistakes[_i].body), mistakes[_i].status,
                    mistakes[_i].reply);
    expect_job(client, 1, "reserves", "0");
    expect_field(client, "stats", "current-jobs-ready", "1");
}

TEST(a_line_or_a_tube_cannot_hide_anything)
{
    struct site site = site_start("");

    expect_response(fetch(site, "POST /api/command?line=drain%00x", ""), 400, "one command");
    expect_response(fetch(site, "POST /api/command?line=stats&tube=a%0D%0Adrain", ""), 400, "name");
    expect_response(fetch(site, "POST /api/command?line=stats&tube=", ""), 400, "name");
    expect_response(fetch(site, "POST /api/command", ""), 400, "one command");
    expect_response(post(site, test_format("help %s", repeated('x', 1017)), ""), 404, "NOT_FOUND");
    expect_response(post(site, test_format("help %s", repeated('x', 1018)), ""), 400, "1022");
    expect_field(dial(site.server), "stats", "draining", "false");
}

TEST(a_put_to_a_draining_server_fails_and_its_body_is_dropped)
{
    struct site site = site_start("");

    expect_response(post(site, "drain", ""), 200, "DRAINING");
    expect_response(post(site, "put 0 0 60 9", "undrain\r\n"), 503, "DRAINING");
    expect_field(dial(site.server), "stats", "draining", "true");
}

TEST(a_header_tells_that_a_put_added_nothing)
{
    struct site site = site_start("");

    post(site, "set-policy default unique on", "");
    ck_assert_ptr_null(strstr(post(site, "put 0 0 60 1 idp:k", "a").head, "Duplicate"));
    assert_contains(post(site, "put 0 0 60 1 idp:k", "b").head, "Beanstalkd-Duplicate: key");
    assert_contains(post(site, "put 0 0 60 1", "a").head, "Beanstalkd-Duplicate: unique");
}

TEST(a_put_that_drain_overtakes_fails)
{
    struct site site = site_start("");
    struct test_client *admin = dial(site.server), *uploader = dial_site(site);

    say(uploader, "%s HTTP/1.0\r\nContent-Length: 8\r\n\r\nab",
        command_request("POST", "put 0 0 60 8"));
    await_field(admin, "stats", "cmd-put", "1");
    ask(admin, "drain", "DRAINING");
    say(uploader, "cd");
    expect_response(read_response(uploader), 503, "DRAINING");
    test_server_await_log(site.server, "(admin) sent 'drain': DRAINING\n");
    post(site, "undrain", "");
    assert_contains(test_server_log(site.server), "HTTP request from 127.0.0.1:");
}

static const char *example_of(const struct command *command)
{
    const char *line = command->name.data;
    for (int i = 0; i < COMMAND_MAX_ARGUMENTS && command->parameters[i].label; i++) {
        enum argument_type type = command->parameters[i].type;
        if (!command->parameters[i].is_optional)
            line = test_format("%s %s", line, type == ARGUMENT_STATE ? "buried" : "1");
    }
    return line;
}

TEST(no_get_runs_what_an_observer_may_not)
{
    struct site site = site_start("");

    for (const struct command *command = commands; command < commands + COMMAND_COUNT; command++) {
        struct response got = fetch(site, command_request("GET", example_of(command)), "");
        bool is_refused = got.status == 403 || strstr(got.body, "cannot hold a job");
        bool is_allowed = command->role <= ROLE_OBSERVER && command != &commands[COMMAND_AUTH];
        ck_assert_msg(is_refused != is_allowed, "%s got %d %s", command->name.data, got.status,
                      got.body);
    }
    ck_assert_int_eq(fetch(site, "HEAD /api/command?line=drain", "").status, 403);
}

TEST(looking_leaves_no_trace_in_the_statistics)
{
    static const char *const paths[] = {
        "/api/command?line=peek+1",
        "/api/command?line=stats-job+1",
        "/api/command?line=stats-tube+default",
        "/api/command?line=peek-ready&tube=absent",
        "/api/tubes?name=absent",
        "/api/overview",
        "/metrics",
    };
    static const char *const untouched[][2] = {
        {"cmd-peek", "0"},          {"cmd-stats-job", "0"}, {"cmd-stats-tube", "0"},
        {"cmd-peek-ready", "0"},    {"cmd-use", "0"},       {"current-tubes", "1"},
        {"total-connections", "1"},
    };
    struct site site = site_start("");
    struct test_client *client = dial(site.server);

    put_job(client, "a");
    for (int i = 0; i < ROWS(paths); i++)
        ck_assert_int_eq(get(site, paths[i]).status, strstr(paths[i], "peek-ready") ? 404 : 200);
    for (int i = 0; i < ROWS(untouched); i++)
        expect_field(client, "stats", untouched[i][0], untouched[i][1]);
    expect_field(client, "stats-tube default", "current-watching", "1");
}

TEST(long_tasks_and_listings_are_waited_for)
{
    struct site site = site_start("");
    struct test_client *client = dial(site.server);

    put_jobs(client, 20000, 1);
    expect_response(post(site, "flush-tube default", ""), 200, "FLUSHED 20000\r\n");

    for (int i = 0; i < 600; i++)
        dial(site.server);
    await_field(client, "stats", "current-connections", "601");
    expect_response(get(site, "/api/command?line=list-connections"), 200, "- id: 601\n");
}

TEST(a_worker_is_woken_by_a_put)
{
    struct site site = site_start("");
    struct test_client *worker = dial(site.server);

    start_waiting(worker, dial(site.server), 1);
    post(site, "put 0 0 60 2", "hi");
    expect(worker, "RESERVED 1 2\r\nhi");
}

TEST(an_upload_that_breaks_off_leaves_nothing)
{
    struct site site = site_start("");
    struct test_client *client = dial(site.server), *uploader = dial_site(site);

    say(uploader, "%s&tube=t HTTP/1.0\r\nContent-Length: 100\r\n\r\nhalf",
        command_request("POST", "put 0 0 60 100"));
    await_field(client, "stats", "current-tubes", "2");
    hang_up(uploader);
    await_field(client, "stats", "current-tubes", "1");
    expect_field(client, "stats", "total-jobs", "0");
}

TEST(nothing_is_acknowledged_before_it_is_on_disk)
{
    struct site site;
    struct faulty faulty = start_faulty(site_flags(&site, ""));

    expect_response(post(site, "put 0 0 60 1", "a"), 200, "INSERTED 1\r\n");
    set_fault(faulty, "sync-hangs", true);
    struct test_client *waiter =
        send_request(dial_site(site), site, command_request("POST", "put 0 0 60 1"), "b");
    await_field(dial(faulty.server), "stats", "total-jobs", "2");
    expect_response(get(site, "/healthz"), 200, "ok");
    expect_silence(waiter, 0.05);

    set_fault(faulty, "sync-hangs", false);
    expect_response(read_response(waiter), 200, "INSERTED 2\r\n");
}

TEST_EACH(a_request_in_mid_task_survives_its_client_or_lets_the_server_stop, 2)
{
    struct site site;
    struct faulty faulty = start_faulty(site_flags(&site, "-z 8M"));
    struct test_client *client = dial(faulty.server);

    put_jobs(client, 50000, 1);
    congest(faulty, site);
    struct test_client *flusher =
        send_request(dial_site(site), site, command_request("POST", "flush-tube default"), "");
    AWAIT(strstr(get(site, "/metrics").body, "_current_watching{tube=\"default\"} 3\n"));
    if (_i)
        kill(faulty.server->pid, SIGTERM);
    else
        hang_up(flusher);

    set_fault(faulty, "write-hangs", false);
    if (_i) {
        ck_assert_int_eq(test_server_wait(faulty.server), 0);
    } else {
        await_field(client, "stats-tube default", "current-watching", "2");
        expect_field(client, "stats-tube default", "current-jobs-ready", "0");
    }
}
