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
    expect_response(act(site, "delete 1", run), 412, "may have been done");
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

TEST(the_preview_shows_the_match_however_far_in_it_is)
{
    struct site site = site_start("-z 1M");

    put_job(dial(site.server), test_format("%sab", repeated('x', 200000)));
    expect_response(get(site, "/api/jobs?match=ab&count=1"), 200,
                    "120,97,98],\"isExcerpt\":true}\n{\"total\":1}");
}

static const struct {
    const char *query, *ids;
    int total;
} pages[] = {
    {"count=2", "12", 5},
    {"skip=3&count=18446744073709551615", "45", 5},
    {"count=0", "", 5},
    {"state=delayed&count=9", "5", 1},
    {"tube=a&skip=1&count=1", "4", 3},
    {"tube=a&state=ready&skip=1&count=9", "4", 2},
    {"tube=absent&state=ready&count=9", "", 0},
    {"match=x&skip=1&count=1", "3", 3},
};

TEST_EACH(a_page_has_its_jobs_and_the_total, ROWS(pages))
{
    struct site site = site_start("");
    struct test_client *client = dial(site.server);
    const char *ids = "";

    put_job(client, "x");
    put_job(client, "y");
    ask(client, "use a", "USING a");
    put_job(client, "x");
    put_job(client, "y");
    ask(client, "put 0 600 60 1\r\nx", "INSERTED 5");

    const char *body = get(site, test_format("/api/jobs?%s", pages[_i].query)).body;
    for (; test_starts_with(body, "{\"id\":\""); body = strchr(body, '\n') + 1)
        ids = test_format("%s%c", ids, body[strlen("{\"id\":\"")]);
    ck_assert_str_eq(ids, pages[_i].ids);
    ck_assert_str_eq(body, test_format("{\"total\":%d}\n", pages[_i].total));
}

TEST_EACH(a_list_waits_for_the_disk_only_to_show_a_new_job, 2)
{
    struct site site;
    struct faulty faulty = start_faulty(site_flags(&site, ""));
    struct test_client *client = dial(faulty.server);
    const char *path = _i ? "/api/jobs?tube=default&state=ready&" : "/api/jobs?";

    put_job(client, "old");
    set_fault(faulty, "sync-hangs", true);
    say(dial(faulty.server), "put 0 0 60 3\r\nnew");
    await_field(client, "stats", "total-jobs", "2");
    expect_response(get(site, test_format("%scount=1", path)), 200, "{\"id\":\"1\"");

    struct test_client *reader =
        send_request(dial_site(site), site, test_format("GET %sskip=1&count=1", path), "");
    expect_silence(reader, 0.05);
    set_fault(faulty, "sync-hangs", false);
    expect_response(read_response(reader), 200, "{\"id\":\"2\"");
}

TEST(a_list_leaves_the_cursors_of_list_jobs_alone)
{
    struct site site = site_start("");
    struct test_client *client = dial(site.server);

    put_jobs(client, 3, 1);
    get(site, "/api/jobs?tube=default&state=ready&count=1");
    assert_contains(ask_body(client, "list-jobs default ready 1"), "\nnext: 1\n");
}

/* All three requests arrive together. If they take turns, the batch deletes the only match long
 * before a search comes to it. */
TEST(long_searches_do_not_hold_up_a_short_request)
{
    struct site site = site_start("-z 16M");
    struct test_client *client = dial(site.server);
    const char *needle = test_format("%sb%s", repeated('a', 100), repeated('a', 100));
    const char *search = test_format("GET /api/job-ids?match=%s", needle);

    put_job(client, repeated('a', 16 << 20));
    put_job(client, needle);
    test_server_freeze(site.server);
    struct test_client *first = send_request(dial_site(site), site, search, "");
    struct test_client *batch =
        send_request(dial_site(site), site, "POST /api/batch?command=delete", "2");
    struct test_client *last = send_request(dial_site(site), site, search, "");
    test_server_thaw(site.server);

    expect_response(read_response(batch), 200, "DONE 1 0");
    struct response found[] = {read_response(first), read_response(last)};
    for (int i = 0; i < ROWS(found); i++) {
        ck_assert_int_eq(found[i].status, 200);
        ck_assert_str_eq(found[i].body, "");
    }
}

TEST(a_name_has_only_its_own_policies)
{
    struct site site = site_start("");
    struct test_client *client = dial(site.server);

    ask(client, "set-policy m* ttl 60", "POLICY_SET");
    ask(client, "set-policy mail max-attempts 3", "POLICY_SET");
    ck_assert_str_eq(get(site, "/api/policy?name=mail").body, "max-attempts: 3\n");
    ck_assert_str_eq(get(site, "/api/policy?name=m*").body, "ttl: 60\n");
    ck_assert_str_eq(get(site, "/api/policy?name=more").body, "");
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
