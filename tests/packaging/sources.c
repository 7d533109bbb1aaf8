/* Building from what is published. */
#include "packaging.h"

TEST(the_tarball_builds_installs_and_uninstalls)
{
    const char *directory = test_directory();

    must_run_in(directory,
                "tar xf $TARBALL; make -C beanstalkd-* install PREFIX=$PWD/prefix;"
                "mv beanstalkd-* moved;"
                "test -s prefix/share/man/man1/beanstalkd.1;"
                "grep -q \"^ExecStart=$PWD/prefix/bin/\" prefix/lib/systemd/system/*.service");
    expect_a_working_server(test_format("%s/prefix/bin/beanstalkd", directory));
    ck_assert_str_eq(
        must_run_in(directory,
                    "make -s -C moved uninstall PREFIX=$PWD/prefix; find prefix -type f"),
        "");
}

TEST(a_clone_builds)
{
    const char *directory = test_directory();

    must_run_in(directory, "git clone \"file://$CHECKOUT\" clone; make -C clone");
    ck_assert_str_eq(must_run_in(directory, "git -C clone status --porcelain"), "");
    expect_a_working_server(test_format("%s/clone/build/beanstalkd", directory));
}

static void expect_advice(const char *command, const char *package)
{
    struct test_run run = test_run(NULL, "%s -p 0", command);

    ck_assert_int_ne(run.status, 0);
    assert_contains(run.err, package);
}

TEST(the_daemon_needs_no_optional_library)
{
    const char *directory = test_directory();
    const char *program = test_format("%s/beanstalkd", directory);

    must_run_in(directory, "tar xf $TARBALL; cd beanstalkd-*; make PKG_CONFIG=false;"
                           "mv build/beanstalkd ..");
    assert_contains(must_run_in(directory, "./beanstalkd -v"), "optional parts: none");
    ck_assert_str_eq(must_run_in(directory, "objdump -p beanstalkd | grep NEEDED |"
                                            "sed -E '/lib(c|m|ev|pthread)\\.so|ld-linux/d'"),
                     "");
    expect_a_working_server(program);

    expect_advice(test_format("%s --tls-listen 127.0.0.1:0 --tls-cert c --tls-key k", program),
                  "libgnutls28-dev");
    expect_advice(test_format("%s --http 127.0.0.1:0", program), "libmicrohttpd-dev");
    expect_advice(test_format("LISTEN_PID=$$ LISTEN_FDS=1 exec %s", program), "libsystemd-dev");
}
