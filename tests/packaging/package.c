/* The Debian package, unpacked into a directory that stands in for the root. */
#include "packaging.h"

#include <signal.h>
#include <stdlib.h>

#define UNITS "lib/systemd/system/"

static const char *unpack(void)
{
    const char *root = test_directory();
    must_run_in(root, "dpkg-deb --raw-extract $DEB .");
    return root;
}

TEST(its_programs_work)
{
    const char *root = unpack();

    expect_a_working_server(test_format("%s/usr/bin/beanstalkd", root));
    must_run_in(root, "md5sum --check --quiet DEBIAN/md5sums; usr/bin/beanstalkctl --version;"
                      "gzip -t usr/share/man/man1/beanstalkd.1.gz");
    const char *version = must_run_in(root, "usr/bin/beanstalkd -v");
    assert_contains(version, "systemd");
    assert_contains(version, "tls");
    assert_contains(must_run_in(root, "dpkg-deb --field $DEB Depends"), "libev4");
    must_run_in(root, "dpkg --compare-versions $(dpkg-deb --field $DEB Version) gt 1.13-99");
}

TEST(its_units_verify_and_are_hardened)
{
    const char *root = unpack();

    /* Warnings, such as of an unknown key, do not show in the status. */
    ck_assert_str_eq(must_run_in(root, "sed -i \"s|=/usr/bin/|=$PWD/usr/bin/|\" " UNITS "*.service;"
                                       "systemd-analyze verify --man=no " UNITS "* 2>&1"),
                     "");
    must_run_in(root, "systemd-analyze security --offline=yes --threshold=30 " UNITS "*.service");
}

/* Writes the unit's own commands for `key` into a script of that name, with their paths moved under
 * the root. */
static void write_script(const char *root, const char *key, int port, const char *extra)
{
    must_run_in(
        root, test_format("{ echo set -e; sed -n 's/^Environment=//p' " UNITS "*.service;"
                          "  echo 'BEANSTALKD_LISTEN_PORT=%d BEANSTALKD_EXTRA=\"%s\"';"
                          "  sed -En \"/^%s=/ { s,([= ])/(usr|var)/,\\1$PWD/\\2/,g;"
                          "      s/[$][$]/$/g; s/^ExecStart=/exec /; s/^ExecReload=//; p }\" " UNITS
                          "*.service; } >%s",
                          port, extra, key, key));
}

static struct test_server *start_unit(const char *root, const char *extra)
{
    int port = test_port();

    write_script(root, "ExecStart", port, extra);
    return test_server_launch(test_format("sh %s/ExecStart", root), port);
}

static int reload_unit(const char *root, const struct test_server *server, const char *extra)
{
    write_script(root, "ExecReload", server->port, extra);
    return test_run(NULL, "MAINPID=%d sh %s/ExecReload", server->pid, root).status;
}

TEST(a_reload_fails_if_a_file_is_bad)
{
    const char *root = unpack(), *extra = test_format("--token-file %s/tokens", test_directory());
    const char *path = strchr(extra, '/');

    test_run("admin 0123456789abcdef", "cat >%s", path);
    struct test_server *server = start_unit(root, extra);
    test_server_await_log(server, "listening on");
    ck_assert_int_eq(reload_unit(root, server, extra), 0);
    test_server_await_log(server, "reloaded the tokens");
    test_run("admin short", "cat >%s", path);
    ck_assert_int_ne(reload_unit(root, server, extra), 0);
}

TEST(a_reload_does_not_kill_debians_server)
{
    struct test_server *old = test_server_start_as("$DEBIAN_BEANSTALKD", "");

    put_job(dial(old), "x");
    ck_assert_int_ne(reload_unit(unpack(), old, ""), 0);
    ask(dial(old), "peek 1", "FOUND 1 1\r\nx");
    test_server_kill(old);
}

TEST(the_unit_keeps_jobs_on_disk)
{
    const char *root = unpack();
    struct test_server *server = start_unit(root, "");

    put_job(dial(server), "kept");
    test_server_kill(server);
    ask(dial(start_unit(root, "")), "peek 1", "FOUND 1 4\r\nkept");
}

TEST_EACH(the_unit_takes_over_the_log_of_debians_server, 2)
{
    const char *root = unpack();
    const char *extra =
        test_format("-b %s", _i ? test_directory() : test_format("%s/var/lib/beanstalkd", root));
    struct test_server *old = test_server_start_as("$DEBIAN_BEANSTALKD", extra);

    put_job(dial(old), "from before");
    test_server_kill(old);
    ask(dial(start_unit(root, extra)), "peek 1", "FOUND 1 11\r\nfrom before");
}

TEST(jobs_in_the_memory_of_debians_server_can_be_carried_over)
{
    const char *root = unpack();
    struct test_server *old = test_server_start_as("$DEBIAN_BEANSTALKD", "");
    struct test_server *new = start_unit(root, "");
    struct test_client *client = dial(new);

    put_job(dial(old), "from before");
    kill(old->pid, SIGUSR1);
    await_field(dial(old), "stats", "draining", "true");
    must_run_in(root, test_format("usr/bin/beanstalkctl -s 127.0.0.1:%d dump >jobs.jsonl;"
                                  "usr/bin/beanstalkctl -s 127.0.0.1:%d restore <jobs.jsonl",
                                  old->port, new->port));
    test_server_kill(old);
    ask(client, "peek-ready", "FOUND 1 11\r\nfrom before");
}
