/* What Prometheus's own tool makes of the metrics and of the example alerts. */
#include "e2e/http.h"

#define expect_success(call)                                                                       \
    do {                                                                                           \
        struct test_run run = (call);                                                              \
        ck_assert_msg(run.status == 0, "%.1500s%.1500s", run.out, run.err);                        \
    } while (0)

static const char *scrape_busy_server(void)
{
    struct site site = site_start(test_format("-b %s", test_directory()));
    struct test_client *client = dial_tube(site.server, "a-z+0/9;.$_()");

    put_one_in_each_state(client);
    ask(client, "set-policy 007 max-attempts 3", "POLICY_SET");
    ask(client, "set-policy lanes lanes on dead-letter failed", "POLICY_SET");
    ask(client, "watch lanes/one", "WATCHING 2");
    ask_numbered(client, "watch tube-", 500, "WATCHING");
    return get(site, "/metrics?lanes=on").body;
}

TEST(the_metrics_pass)
{
    const char *metrics = scrape_busy_server();

    expect_success(test_run(metrics, "$PROMTOOL check metrics"));
    const char *undocumented = test_format("%sbeanstalkd_extra 1\n", metrics);
    ck_assert_int_ne(test_run(undocumented, "$PROMTOOL check metrics").status, 0);
}

TEST(the_alerts_pass_and_fire_when_they_should)
{
    expect_success(test_run(NULL, "$PROMTOOL check rules doc/alerts.yml"));
    expect_success(test_run(NULL, "$PROMTOOL test rules tests/metrics/alerts.test.yml"));
}

TEST(the_alerts_and_the_manual_name_only_metrics_that_exist)
{
    const char *metrics = scrape_busy_server();
    char *names = test_format(
        "%s",
        test_run(NULL, "grep -ohE 'beanstalkd_[a-z_]+' doc/alerts.yml doc/monitoring.md").out);

    ck_assert_int_gt(strlen(names), 0);
    for (char *name = strtok(names, "\n"); name; name = strtok(NULL, "\n")) {
        bool is_prefix = name[strlen(name) - 1] == '_';
        ck_assert_msg(strstr(metrics, test_format(is_prefix ? "%s" : "%s ", name)) ||
                          strstr(metrics, test_format("\n%s{", name)),
                      "there is no metric %s", name);
    }
}
