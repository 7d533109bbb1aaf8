#include "support/needs.h"

#include "support/process.h"

#include <net/if.h>
#include <netinet/in.h>
#include <sched.h>
#include <stdio.h>
#include <sys/ioctl.h>
#include <sys/mount.h>
#include <unistd.h>

void test_needs_command(const char *command, const char *what)
{
    test_needs(test_run(NULL, "%s", command).status == 0, what);
}

void test_needs_root(void)
{
    test_needs(geteuid() == 0, "root");
}

void test_needs_linux_side(void)
{
    test_needs(strcmp(BUILD_SYSTEM, "linux") == 0, "the Linux side of src/system");
}

void test_needs_ipv6(void)
{
    struct sockaddr_in6 loopback = {.sin6_family = AF_INET6, .sin6_addr = IN6ADDR_LOOPBACK_INIT};
    int fd = socket(AF_INET6, SOCK_STREAM | SOCK_CLOEXEC, 0);

    test_needs(fd >= 0 && bind(fd, (struct sockaddr *)&loopback, sizeof loopback) == 0, "IPv6");
    close(fd);
}

void test_needs_own_mounts(void)
{
    test_needs_root();
    test_needs(unshare(CLONE_NEWNS) == 0 && mount(NULL, "/", NULL, MS_REC | MS_PRIVATE, NULL) == 0,
               "a mount namespace");
}

static bool write_setting(const char *path, const char *text)
{
    FILE *file = fopen(path, "we");
    return file && fputs(text, file) >= 0 && fclose(file) == 0;
}

/* Lets a user other than root make namespaces. The user keeps its ids. */
static bool enter_user_namespace(void)
{
    unsigned uid = geteuid(), gid = getegid();

    return unshare(CLONE_NEWUSER) == 0 && write_setting("/proc/self/setgroups", "deny") &&
           write_setting("/proc/self/uid_map", test_format("%u %u 1", uid, uid)) &&
           write_setting("/proc/self/gid_map", test_format("%u %u 1", gid, gid));
}

void test_needs_own_network(void)
{
    test_needs((geteuid() == 0 || enter_user_namespace()) && unshare(CLONE_NEWNET) == 0,
               "a network namespace");

    struct ifreq loopback = {.ifr_name = "lo", .ifr_flags = IFF_UP};
    int fd = socket(AF_INET, SOCK_DGRAM | SOCK_CLOEXEC, 0);
    ck_assert_int_eq(ioctl(fd, SIOCSIFFLAGS, &loopback), 0);
    close(fd);
}
