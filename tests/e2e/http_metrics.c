/* /metrics, and the list of tubes that the dashboard reads. */
#include "http.h"

static double metric(struct site site, const char *name)
{
    const char *start = test_format("\nbeanstalkd_%s ", name);
    const char *line = strstr(get(site, "/metrics").body, start);
    ck_assert_msg(line, "no metric %s", name);
    return strtod(line + strlen(start), NULL);
}

#define expect_metric(site, name, value) ck_assert_double_eq(metric(site, name), value)

TEST(without_the_flag_nothing_is_served)
{
    struct test_server *server = test_server_start("");
    test_server_await_log(server, "listening on");
    ask(dial(server), "list-tube-used", "USING default");
    ck_assert_ptr_null(strstr(test_server_log(server), "http://"));
}

TEST(metrics_follow_the_server_and_its_tubes)
{
    struct site site = site_start("-z 1000");
    struct test_client *client = dial_tube(site.server, "a+b/(c);$.");

    put_one_in_each_state(client);
    ask(client, "pause-tube default 600", "PAUSED");
    expect_metric(site, "jobs_total", 4);
    expect_metric(site, "cmd_put_total", 4);
    expect_metric(site, "max_job_size_bytes", 1000);
    expect_metric(site, "current_connections", 1);
    expect_metric(site, "memory_used_bytes", ask_number(client, "stats", "memory-used"));
    expect_metric(site, "tube_current_jobs_buried{tube=\"a+b/(c);$.\"}", 1);
    expect_metric(site, "tube_current_jobs_buried{tube=\"default\"}", 0);
    expect_metric(site, "tube_pause_seconds{tube=\"default\"}", 600);
    ck_assert_double_gt(metric(site, "memory_resident_bytes"), 100000);
    expect_field(client, "stats", "cmd-stats", "2");
    assert_contains(get(site, "/metrics").head, "text/plain; version=0.0.4");
}

TEST_EACH(every_statistic_is_a_metric, 2)
{
    struct site site = site_start("");
    const char *metrics = get(site, "/metrics").body;
    char *rest = strdup(ask_body(dial(site.server), _i ? "stats-tube default" : "stats"));
    int checked = 0;

    for (char *line = strchr(test_keep(rest), '\n'); line[1]; line = strchr(line + 1, '\n')) {
        char *key = test_format("%.*s", (int)strcspn(line + 1, ":"), line + 1);
        for (char *dash = key; (dash = strchr(dash, '-'));)
            *dash = '_';
        const char *name = test_starts_with(key, "total_") ? key + strlen("total_") : key;
        ck_assert_msg(strstr(metrics, test_format("\nbeanstalkd_%s%s", _i ? "tube_" : "", name)) ||
                          strstr(metrics, test_format("%s=\"", key)) || strcmp(key, "name") == 0,
                      "no metric for %s", key);
        checked++;
    }
    ck_assert_int_ge(checked, _i ? 14 : 50);
}

TEST(waiting_and_working_are_timed)
{
    struct site site = site_start("");
    struct test_client *client = dial(site.server);

    put_job(client, "a");
    test_sleep(0.03);
    ck_assert_double_ge(metric(site, "tube_next_ready_age_seconds{tube=\"default\"}"), 0.03);
    reserve_job(client, 1);
    expect_metric(site, "tube_next_ready_age_seconds{tube=\"default\"}", 0);
    expect_metric(site, "queue_wait_seconds_bucket{le=\"0.025\"}", 0);
    expect_metric(site, "queue_wait_seconds_bucket{le=\"60\"}", 1);
    expect_metric(site, "queue_wait_seconds_bucket{le=\"+Inf\"}", 1);
    expect_metric(site, "processing_seconds_count", 0);

    test_sleep(0.02);
    ask(client, "delete 1", "DELETED");
    expect_metric(site, "tube_processing_seconds_count{tube=\"default\"}", 1);
    ck_assert_double_ge(metric(site, "processing_seconds_sum"), 0.02);
    ck_assert_double_ge(metric(site, "tube_queue_wait_seconds_sum{tube=\"default\"}"), 0.03);
}

TEST(lanes_are_folded_into_their_tube_unless_asked_for)
{
    struct site site = site_start("");
    struct test_client *client = dial(site.server);

    ask(client, "set-policy mail lanes on", "POLICY_SET");
    for (int i = 0; i < 3; i++)
        put_job(dial_tube(site.server, test_format("mail/%d", i)), "x");
    put_job(dial_tube(site.server, "other/0"), "x");
    test_sleep(0.01);

    expect_metric(site, "tube_current_jobs_ready{tube=\"mail\"}", 3);
    expect_metric(site, "tube_jobs_total{tube=\"mail\"}", 3);
    expect_metric(site, "tube_current_jobs_ready{tube=\"other/0\"}", 1);
    ck_assert_double_ge(metric(site, "tube_next_ready_age_seconds{tube=\"mail\"}"), 0.01);
    ck_assert_int_eq(occurrences(get(site, "/metrics").body, "mail/"), 0);
    assert_contains(get(site, "/metrics?lanes=on").body,
                    "_tube_current_jobs_ready{tube=\"mail/2\",lane_of=\"mail\"} 1\n");
}

TEST(workers_and_dead_letter_tubes_can_be_told_apart)
{
    struct site site = site_start("");
    struct test_client *client = dial(site.server);

    ask(client, "set-policy default dead-letter failed", "POLICY_SET");
    expect_metric(site, "tube_is_dead_letter{tube=\"failed\"}", 1);
    ck_assert_int_eq(occurrences(get(site, "/metrics").body, "_is_dead_letter{"), 1);
    expect_metric(site, "tube_current_workers{tube=\"default\"}", 0);
    ask(client, "reserve-with-timeout 0", "TIMED_OUT");
    expect_metric(site, "tube_current_workers{tube=\"default\"}", 1);
}

TEST(syncs_are_timed)
{
    struct site site = site_start(test_format("-b %s", test_directory()));
    double before = metric(site, "sync_seconds_count");
    put_job(dial(site.server), "a");
    ck_assert_double_gt(metric(site, "sync_seconds_count"), before);
}

TEST(policies_are_counted)
{
    struct site site = site_start("");
    struct test_client *client = dial(site.server);

    ask(client, "set-policy default unique on", "POLICY_SET");
    ask(client, "set-policy default max-jobs 1", "POLICY_SET");
    ask(client, "set-policy default max-attempts 1", "POLICY_SET");
    for (int i = 0; i < 4; i++)
        put_job(client, "a");
    for (int i = 0; i < 2; i++)
        ask(client, "put 0 0 60 1\r\nb", "OUT_OF_MEMORY");
    reserve_job(client, 1);
    ask(client, "release 1 0 0", "RELEASED");

    expect_metric(site, "tube_policy_deduplicated_total{tube=\"default\"}", 3);
    expect_metric(site, "tube_policy_refused_total{tube=\"default\"}", 2);
    expect_metric(site, "tube_policy_exhausted_total{tube=\"default\"}", 1);
    expect_metric(site, "tube_policy_expired_total{tube=\"default\"}", 0);
}

TEST(tubes_can_be_left_out)
{
    const char *metrics = get(site_start(""), "/metrics?tubes=off").body;
    assert_contains(metrics, "\nbeanstalkd_current_tubes 1\n");
    ck_assert_ptr_null(strstr(metrics, "tube="));
}

/* Far more than the sockets will hold, so that an unread response stops half way. */
enum { MANY_TUBES = 10000, LONG_NAME = 180 };

static struct test_client *watch_many(struct site site, char letter, int count)
{
    struct test_client *client = dial(site.server);
    ask_numbered(client, test_format("watch %s", repeated(letter, LONG_NAME)), count, "WATCHING");
    return client;
}

static struct test_client *stall_scrape(struct site site)
{
    struct test_client *scraper = send_request(dial_site(site), site, "GET /metrics", "");
    ck_assert_int_eq(recv(scraper->fd, &(char){0}, 1, MSG_PEEK), 1);
    AWAIT(is_idle(site.server));
    return scraper;
}

TEST(a_scrape_outlasts_tubes_that_come_and_go)
{
    struct site site = site_start("");
    struct test_client *leaver = watch_many(site, 'x', MANY_TUBES);
    struct test_client *stayer = watch_many(site, 's', 100);
    struct test_client *scraper = stall_scrape(site);

    hang_up(leaver);
    AWAIT(ask_number(stayer, "stats", "current-tubes") <= 102);
    watch_many(site, 'x', 10);

    const char *metrics = read_response(scraper).body;
    int per_tube = occurrences(metrics, "{tube=\"default\"}");
    ck_assert_int_eq(per_tube, 19);
    ck_assert_int_eq(occurrences(metrics, "s77\"}"), per_tube);
    ck_assert_int_le(occurrences(metrics, "x7\"}"), per_tube);
    ck_assert_int_lt(occurrences(metrics, "x9999\"}"), per_tube);
    expect_field(stayer, "stats", "current-tubes", "111");
}

TEST(an_abandoned_scrape_keeps_no_tube)
{
    struct site site = site_start("");
    struct test_client *watcher = watch_many(site, 'x', MANY_TUBES);
    struct test_client *scraper = stall_scrape(site);

    hang_up(watcher);
    hang_up(scraper);
    await_field(dial(site.server), "stats", "current-tubes", "1");
}

TEST(the_server_stops_cleanly_in_the_middle_of_a_scrape)
{
    struct site site = site_start("");
    watch_many(site, 'x', MANY_TUBES);
    stall_scrape(site);
    test_server_stop(site.server);
}

TEST(the_tube_list_has_a_line_for_each_tube_or_the_one_named)
{
    struct site site = site_start("");
    watch_many(site, 'x', MANY_TUBES);
    put_job(dial_tube(site.server, "007"), "a");

    ck_assert_int_eq(occurrences(get(site, "/api/tubes").body, "]\n"), 1 + MANY_TUBES + 2);
    ck_assert_int_eq(occurrences(get(site, "/api/tubes?name=absent").body, "]\n"), 1);
    const char *one = get(site, "/api/tubes?name=007").body;
    ck_assert_int_eq(occurrences(one, "]\n"), 2);
    assert_contains(one, "]\n[\"007\",");
}
