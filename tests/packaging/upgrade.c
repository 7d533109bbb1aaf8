/* The real dpkg installs the package into a directory that stands in for the root. All that would
 * change the machine itself is a mock, which records its calls. */
#include "packaging.h"

#define DPKG                                                                                       \
    "dpkg --root=$PWD --log=$PWD/dpkg.log --force-not-root --force-script-chrootless "             \
    "--force-depends --force-bad-path "
#define SETTINGS "etc/default/beanstalkd"

static const char *new_root(void)
{
    const char *root = test_directory();

    must_run_in(root,
                "mkdir -p mocks run/systemd/system proc/7 var/lib/dpkg/updates;"
                "touch var/lib/dpkg/status;"
                "for name in systemctl systemd-sysusers deb-systemd-helper deb-systemd-invoke "
                "            update-rc.d; do"
                "  printf '#!/bin/sh\necho ${0##*/} $* >>%s/calls; echo 7\n' $PWD >mocks/$name;"
                "done; chmod +x mocks/*");
    return root;
}

/* Returns the output, and then the calls of the mocks. */
static const char *run(const char *root, const char *command)
{
    return must_run_in(root,
                       test_format(": >calls; PATH=$PWD/mocks:$PATH; %s; cat calls", command));
}

/* Has a package with the configuration files of Debian's, and a service with these extra flags
 * whose process is number 7. */
static const char *root_with_debians(const char *extra)
{
    const char *root = new_root();

    must_run_in(test_directory(),
                test_format("umask 022; mkdir -p old/DEBIAN old/etc/default old/etc/init.d; cd old;"
                            "touch " SETTINGS " etc/init.d/beanstalkd;"
                            "printf '/%%s\n' etc/*/* >DEBIAN/conffiles;"
                            "dpkg-deb --field $DEB Package Architecture Maintainer Description "
                            "    >DEBIAN/control; echo 'Version: 1.12-2' >>DEBIAN/control;"
                            "dpkg-deb --build . %s/old.deb",
                            root));
    run(root, test_format(DPKG "--install old.deb; echo 'BEANSTALKD_EXTRA=\"%s\"' >" SETTINGS ";"
                               "printf '%%s\\0' beanstalkd -l db-backend %s >proc/7/cmdline",
                          extra, extra));
    return root;
}

static const char *install(const char *root)
{
    return run(root, DPKG "--install $DEB");
}

/* needrestart runs this in place of systemctl. The link leads to the real root. */
static const char *run_needrestart_hook(const char *root)
{
    return run(root, "DPKG_ROOT=$PWD ./$(readlink etc/needrestart/restart.d/beanstalkd.service)");
}

TEST(a_first_installation_starts_the_service)
{
    const char *root = new_root(), *calls = install(root);

    assert_contains(calls, "systemd-sysusers");
    assert_contains(calls, "deb-systemd-helper enable beanstalkd.service");
    assert_contains(calls, "deb-systemd-invoke start beanstalkd.service");
    must_run_in(root, "grep -q ^BEANSTALKD_LISTEN_ADDR=127.0.0.1 " SETTINGS);
}

TEST(an_upgrade_keeps_the_settings_and_restarts_a_server_with_a_log)
{
    const char *root = root_with_debians("-b /var/lib/beanstalkd");

    must_run_in(root, "mkdir var/lib/beanstalkd; touch var/lib/beanstalkd/binlog.1");
    assert_contains(install(root), "invoke restart");
    assert_contains(run_needrestart_hook(root), "invoke restart");
    ck_assert_str_eq(must_run_in(root, "cat " SETTINGS " var/lib/beanstalkd/binlog.1"),
                     "BEANSTALKD_EXTRA=\"-b /var/lib/beanstalkd\"\n");
}

TEST(a_server_without_a_log_is_not_restarted_even_by_needrestart)
{
    const char *root = root_with_debians("");

    for (int i = 0; i < 2; i++) {
        const char *calls = i == 0 ? install(root) : run_needrestart_hook(root);
        assert_contains(calls, "beanstalkctl dump");
        ck_assert_ptr_null(strstr(calls, "deb-systemd-invoke"));
    }
}

TEST(a_log_that_was_not_in_use_is_set_aside)
{
    const char *root = root_with_debians("");

    must_run_in(root, "mkdir var/lib/beanstalkd; echo stale >var/lib/beanstalkd/binlog.1");
    install(root);
    ck_assert_str_eq(must_run_in(root, "cd var/lib/beanstalkd; test ! -e binlog.1; cat */binlog.1"),
                     "stale\n");
    expect_a_whole_job(dial(test_server_start(test_format("-b %s/var/lib/beanstalkd", root))));
}

TEST(an_upgrade_removes_the_init_script)
{
    const char *root = root_with_debians("");

    assert_contains(install(root), "update-rc.d beanstalkd remove");
    ck_assert_str_eq(must_run_in(root, "find etc -path '*init.d/*'"), "");
}

/* The extra flags, and the address that the settings then give. */
static const char *const sockets[][2] = {
    {"-l unix:/run/q -z 9", "unix:/run/q"},
    {"-l 127.0.0.1 -lunix:/run/q", "unix:/run/q"},
    {"-l unix:/run/q -l 127.0.0.1", ""},
    {"-b /srv/my-log", ""},
};

TEST_EACH(a_server_on_a_unix_socket_gains_no_tcp_port, ROWS(sockets))
{
    const char *root = root_with_debians(sockets[_i][0]);

    install(root);
    ck_assert_str_eq(must_run_in(root, ". ./" SETTINGS "; printf %s ${BEANSTALKD_LISTEN_ADDR:-}"),
                     sockets[_i][1]);
}

TEST(only_a_purge_removes_jobs)
{
    const char *root = new_root();

    install(root);
    must_run_in(root, "touch var/lib/beanstalkd/log");
    ck_assert_ptr_null(strstr(install(root), "invoke stop"));
    assert_contains(run(root, DPKG "--remove beanstalkd"), "invoke stop");
    must_run_in(root, "test -e var/lib/beanstalkd/log");
    run(root, DPKG "--purge beanstalkd");
    must_run_in(root, "test ! -e var/lib/beanstalkd");
}
