/* The routes that serve the dashboard, and the preconditions that guard its actions. */
#include "http.h"

static struct response act(struct site site, const char *line, const char *parameters)
{
    return fetch(site, test_format("%s&%s", command_request("POST", line), parameters), "");
}

static void expect_receipt(struct site site, const char *parameters, const char *part)
{
    expect_response(fetch(site, test_format("POST /api/receipt?%s", parameters), ""), 200, part);
}

TEST(a_request_for_another_run_is_refused)
{
    struct site site = site_start("");
    struct test_client *client = dial(site.server);
    const char *header = strstr(get(site, "/api/overview").head, "Beanstalkd-Run: ");
    const char *id = header + strlen("Beanstalkd-Run: ");
    const char *run = test_format("run=%.*s", (int)strcspn(id, "\r"), id);

    put_job(client, "a");
    expect_response(act(site, "delete 1", run), 200, "DELETED");
    test_server_stop(site.server);
    test_server_restart(site.server);
    test_server_await_log(site.server, "health checks at");
    client = dial(site.server);
    put_job(client, "b");
    expect_response(act(site, "delete 1", run), 412, "restarted");
    expect_response(get(site, test_format("/api/jobs?%s", run)), 412, "restarted");
    expect_job(client, 1, "state", "ready");
}

TEST(a_flush_stops_at_more_jobs_than_were_counted)
{
    struct site site = site_start("");
    struct test_client *client = dial(site.server);

    for (int i = 0; i < 3; i++)
        put_job(client, "a");
    expect_response(act(site, "flush-tube default", "at-most=2&in=default"), 412, "More jobs");
    expect_response(act(site, "flush-tube default", "at-most=2"), 400, "'in'");
    expect_response(act(site, "flush-tube default ready", "at-most=3&in=default&state=ready"), 200,
                    "FLUSHED 3");
}

TEST(an_action_runs_once_and_leaves_a_receipt)
{
    struct site site = site_start("");
    struct test_client *client = dial(site.server);

    expect_response(act(site, "put 0 0 60 0", "action=7"), 200, "INSERTED 1");
    expect_response(act(site, "put 0 0 60 0", "action=7"), 409, "sent before");
    expect_receipt(site, "of=7", "\"answered\",\"status\":200,\"reply\":\"INSERTED 1");
    expect_response(act(site, "delete 9", "action=8"), 404, "NOT_FOUND");
    expect_receipt(site, "of=8", "\"status\":404");

    expect_receipt(site, "of=9", "withdrawn");
    expect_response(act(site, "delete 1", "action=9"), 409, "withdrawn");
    expect_field(client, "stats", "current-jobs-ready", "1");
}

TEST(a_forgotten_action_is_not_called_undone)
{
    struct site site = site_start("");

    for (int action = 1; action <= 300; action++)
        act(site, "undrain", test_format("action=%d", action));
    expect_receipt(site, "of=1&since=0", "unknown");
    expect_receipt(site, "of=999&since=300", "withdrawn");
}

TEST(a_batch_counts_what_it_did)
{
    struct site site = site_start("");
    struct test_client *client = dial(site.server);

    for (int i = 0; i < 3; i++)
        put_job(client, "a");
    expect_response(fetch(site, "POST /api/batch?command=move-job&to=b", "1 9 3"), 200, "DONE 2 0");
    expect_job(client, 3, "tube", "b");
    expect_response(fetch(site, "POST /api/batch?command=delete", "1 2\r\ndrain"), 400, "ids");
    expect_response(fetch(site, "POST /api/batch?command=drain", "1"), 400, "no command");
    expect_response(get(site, "/api/batch?command=delete"), 403, "UNAUTHORIZED");
    expect_field(client, "stats", "current-jobs-ready", "3");
}

TEST(a_batch_needs_the_role_of_its_command)
{
    struct site site = site_start("--trust 127.0.0.1=client");

    put_job(dial(site.server), "a");
    expect_response(fetch(site, "POST /api/batch?command=move-job&to=b", "1"), 403, "UNAUTHORIZED");
    expect_response(fetch(site, "POST /api/batch?command=delete", "1"), 200, "DONE 1 0");
}

/* A body is searched in slices of 64 KiB. */
TEST_EACH(a_match_is_found_across_two_slices, 8)
{
    struct site site = site_start("-z 1M");
    struct test_client *client = dial(site.server);

    put_job(client, test_format("%sneedle%s", repeated('x', 65536 - _i), repeated('x', 70000)));
    put_job(client, repeated('x', 200000));
    put_job(client, "needle");
    ck_assert_str_eq(get(site, "/api/job-ids?match=needle").body, "\"1\"\n\"3\"\n");
    ck_assert_str_eq(get(site, "/api/job-ids?match=needle&tube=default&state=ready").body,
                     "\"1\"\n\"3\"\n");
}

static const char *const malformed[] = {
    "/api/jobs?state=lost", "/api/jobs?tube=a+b",  "/api/jobs?skip=-1",
    "/api/job-ids?tube=",   "/api/history?from=x", "/api/receipt?of=1",
};

TEST_EACH(a_malformed_parameter_is_refused, ROWS(malformed))
{
    ck_assert_int_eq(get(site_start(""), malformed[_i]).status, 400);
}

TEST(failures_beyond_the_last_group_are_still_counted)
{
    struct site site = site_start("");
    struct test_client *client = dial(site.server);

    for (int id = 1; id <= 1002; id++)
        say(client, "use t%d\r\nput 0 0 60 0\r\n\r\nreserve-job %d\r\nbury %d 0", id, id, id);
    say(client, "quit");
    read_response(client);

    const char *body = get(site, "/api/failures").body;
    assert_contains(body, "{\"key\":\"t1000 t1000 buried\",\"count\":1,");
    assert_contains(body, "{\"total\":1002,\"ungrouped\":2}");
}

TEST(a_batch_is_on_disk_when_it_answers)
{
    struct site site = site_start(test_format("-b %s -f 0", test_directory()));
    struct test_client *client = dial(site.server);

    for (int i = 0; i < 3; i++)
        put_job(client, "a");
    expect_response(fetch(site, "POST /api/batch?command=delete", "1 3"), 200, "DONE 2 0");
    test_server_kill(site.server);
    test_server_restart(site.server);
    expect_field(dial(site.server), "stats", "current-jobs-ready", "1");
}
