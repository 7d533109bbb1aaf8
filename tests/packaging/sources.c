/* Building from what is published. */
#include "packaging.h"

#include <stdint.h>
#include <stdlib.h>
#include <unistd.h>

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

/* Only this part is built for 32 bits, since that takes no 32-bit libraries but libc. */
TEST(a_32_bit_build_counts_on_no_more_memory_than_it_can_address)
{
    test_needs((uint64_t)sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE) >= (uint64_t)4 << 30,
               "4 GiB of memory");
    test_needs_command("echo '#include <errno.h>' | gcc -m32 -E -", "gcc-multilib");
    const char *compile =
        "printf '#include <stdio.h>\n#include \"daemon/available_memory.c\"\n"
        "int main(void) { printf(\"%%zu\", available_memory()); }' | gcc -D_GNU_SOURCE "
        "-I$CHECKOUT/include -I$CHECKOUT/src -xc - $CHECKOUT/src/base/number.c";
    const char *directory = test_directory();
    long long native =
        strtoll(must_run_in(directory, test_format("%s; ./a.out", compile)), NULL, 10);
    long long narrow =
        strtoll(must_run_in(directory, test_format("%s -m32; ./a.out", compile)), NULL, 10);

    ck_assert_int_eq(narrow, native < INT32_MAX ? native : INT32_MAX);
}
