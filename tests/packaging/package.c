/* The Debian package, unpacked into a directory that stands in for the root. */
#include "packaging.h"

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

/* Runs the unit's own command line, with its paths moved under the root. */
static struct test_server *start_unit(const char *root, const char *extra)
{
    int port = test_port();

    must_run_in(root, test_format("{ sed -n 's/^Environment=//p' " UNITS "*.service;"
                                  "  echo 'BEANSTALKD_LISTEN_PORT=%d BEANSTALKD_EXTRA=\"%s\"';"
                                  "  sed -n \"/^ExecStart=/ { s|\\([= ]\\)/|\\1$PWD/|g;"
                                  "      s/^ExecStart=/exec /p }\" " UNITS "*.service; } >start",
                                  port, extra));
    return test_server_launch(test_format("sh %s/start", root), port);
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
    must_run_in(root, test_format("usr/bin/beanstalkctl -s 127.0.0.1:%d dump >jobs.jsonl;"
                                  "usr/bin/beanstalkctl -s 127.0.0.1:%d restore <jobs.jsonl",
                                  old->port, new->port));
    test_server_kill(old);
    ask(client, "peek-ready", "FOUND 1 11\r\nfrom before");
}

/* Runs a maintainer script with mocks for all that would change the machine, and returns its output
 * and their calls. The service's process is number 7, with the given flags. */
static const char *run_script(const char *root, const char *script, const char *running_flags)
{
    return must_run_in(
        root, test_format("mkdir -p mocks run/systemd/system proc/7;"
                          "printf '%%s\\0' beanstalkd %s >proc/7/cmdline;"
                          "for name in systemctl systemd-sysusers deb-systemd-helper "
                          "            deb-systemd-invoke update-rc.d; do"
                          "  printf '#!/bin/sh\\necho ${0##*/} $* >>calls; echo 7\\n' >mocks/$name;"
                          "done; chmod +x mocks/*; : >calls;"
                          "DPKG_ROOT=$PWD PATH=$PWD/mocks:$PATH DEBIAN/%s; cat calls",
                          running_flags, script));
}

TEST(a_first_installation_starts_the_service)
{
    const char *root = unpack(), *calls = run_script(root, "postinst configure ''", "");

    assert_contains(calls, "systemd-sysusers");
    assert_contains(calls, "deb-systemd-helper enable beanstalkd.service");
    assert_contains(calls, "deb-systemd-invoke start beanstalkd.service");
    must_run_in(root, "grep -q ^BEANSTALKD_LISTEN_ADDR=127.0.0.1 etc/default/beanstalkd");
}

TEST(an_upgrade_keeps_the_settings_and_restarts_only_a_server_with_a_log)
{
    const char *root = unpack(), *upgrade = "postinst configure 1.12-2";

    must_run_in(root, "mkdir -p etc/default; echo mine >etc/default/beanstalkd");
    assert_contains(run_script(root, upgrade, "-l 0.0.0.0 -b /srv/jobs"), "invoke restart");
    const char *calls = run_script(root, upgrade, "-l db-backend -p 11300");
    assert_contains(calls, "beanstalkctl dump");
    ck_assert_ptr_null(strstr(calls, "deb-systemd-invoke"));
    ck_assert_str_eq(must_run_in(root, "cat etc/default/beanstalkd"), "mine\n");
}

TEST(only_a_purge_removes_jobs)
{
    const char *root = unpack();

    must_run_in(root, "touch var/lib/beanstalkd/log");
    ck_assert_str_eq(run_script(root, "prerm upgrade 3", ""), "");
    assert_contains(run_script(root, "prerm remove", ""), "invoke stop");
    run_script(root, "postrm upgrade 3", "");
    run_script(root, "postrm remove", "");
    must_run_in(root, "test -e var/lib/beanstalkd/log");
    run_script(root, "postrm purge", "");
    must_run_in(root, "test ! -e var/lib/beanstalkd");
}
