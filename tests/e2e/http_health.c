/* /healthz and /readyz. */
#include "http.h"

static void expect_unready(struct site site, const char *cause)
{
    expect_response(get(site, "/readyz"), 503, cause);
    expect_response(get(site, "/healthz"), 200, "ok");
    expect_response(get(site, "/metrics"), 200, "\nbeanstalkd_ready 0\n");
}

TEST(a_draining_server_is_not_ready)
{
    struct site site = site_start("");
    struct test_client *client = dial(site.server);

    expect_response(get(site, "/readyz"), 200, "ok");
    ask(client, "drain", "DRAINING");
    expect_unready(site, "draining");
    ask(client, "undrain", "NOT_DRAINING");
    expect_response(get(site, "/readyz"), 200, "ok");
}

static const struct {
    const char *flags;
    int job_size;
} fillings[] = {
    {"--max-memory 1M", 60000},
    {"--max-memory 1M", 100},
    {"--max-memory 1M -z 1G", 100000},
    {"--max-memory 64K", 1000},
    /* Here it is the growth of the tube's heap that does not fit. */
    {"--max-memory 760K -z 1", 1},
};

TEST_EACH(a_server_that_refuses_puts_for_memory_is_not_ready, ROWS(fillings))
{
    struct site site = site_start(fillings[_i].flags);
    struct test_client *client = dial(site.server);

    expect_response(get(site, "/readyz"), 200, "ok");
    int count = fill_with_jobs(client, fillings[_i].job_size);
    expect_unready(site, "out of memory");
    ask(client, "flush-tube default", test_format("FLUSHED %d", count));
    AWAIT(get(site, "/readyz").status == 200);
}

TEST(one_put_that_could_never_fit_does_not_make_a_server_unready)
{
    struct site site = site_start("--max-memory 1M -z 1G");
    ask(dial(site.server), test_format("put 0 0 60 5000000\r\n%5000000s", ""), "OUT_OF_MEMORY");
    expect_response(get(site, "/readyz"), 200, "ok");
}

TEST(a_server_with_a_full_disk_is_not_ready)
{
    struct site site;
    struct faulty faulty = start_faulty(site_flags(&site, "-s 262144"));

    expect_response(get(site, "/readyz"), 200, "ok");
    set_fault(faulty, "full", true);
    fill_with_jobs(dial(faulty.server), 30000);
    expect_unready(site, "the log cannot be written");
    set_fault(faulty, "full", false);
    AWAIT(get(site, "/readyz").status == 200);
}

TEST(asking_whether_it_is_ready_allocates_nothing)
{
    const char *directory = test_directory();
    struct site site = site_start(test_format("-b %s -s 16384", directory));
    const char *count = test_format("ls %s | wc -l", directory);

    /* The lock, the manifest, a segment and a spare. */
    AWAIT(strcmp(test_run(NULL, "%s", count).out, "4\n") == 0);
    for (int i = 0; i < 5; i++)
        AWAIT(get(site, "/readyz").status == 200);
    ck_assert_str_eq(test_run(NULL, "%s", count).out, "4\n");
}

TEST(a_server_whose_disk_lags_is_not_ready)
{
    struct site site;
    struct faulty faulty = start_faulty(site_flags(&site, "-z 8M"));

    expect_response(get(site, "/readyz"), 200, "ok");
    congest(faulty, site);
    expect_unready(site, "the disk is not keeping up");
    set_fault(faulty, "write-hangs", false);
    AWAIT(get(site, "/readyz").status == 200);
}
