/* --allow and --trust. Every peer here is 127.0.0.1, ::1 or a Unix socket. */
#include "access.h"

#include <netinet/in.h>
#include <sys/socket.h>
#include <unistd.h>

enum peer { IPV4, MAPPED, IPV6, UNIX };

struct row {
    enum peer peer;
    const char *flags;
    const char *role; /* NULL if it is not let in */
};

static const struct row rows[] = {
    {IPV4, "--allow 127.0.0.1", "admin"},
    {IPV4, "--allow 10.0.0.0/8 --allow 127.0.0.0/31", "admin"},
    {IPV4, "--allow 0.0.0.0/0", "admin"},
    {IPV4, "--allow ::ffff:127.0.0.0/104", "admin"},
    {IPV4, "--allow 127.0.0.2/31", NULL},
    {IPV4, "--allow 127.0.0.0", NULL},
    {IPV4, "--allow 128.0.0.0/1", NULL},
    {IPV4, "--allow ::/0", NULL},
    {IPV4, "--allow 10.0.0.0/8 --trust 127.0.0.1=admin", NULL},
    {UNIX, "--allow 10.0.0.0/8", "admin"},

    {IPV4, "--trust 127.0.0.0/8=client", "client"},
    {IPV4, "--trust 10.0.0.0/8=client", "none"},
    {IPV4, "--trust 127.0.0.1=observer --trust 127.0.0.0/8=admin", "observer"},
    {IPV4, "--trust 0.0.0.0/0=observer --trust 127.0.0.0/8=admin", "admin"},
    {IPV4, "--trust unix=admin", "none"},
    {IPV4, "--token-file $TOKENS", "none"},
    {IPV4, "--token-file $TOKENS --trust 127.0.0.1=client", "client"},
    {UNIX, "--token-file $TOKENS", "none"},
    {UNIX, "--trust 0.0.0.0/0=admin --trust ::/0=admin", "none"},
    {UNIX, "--token-file $TOKENS --trust unix=observer", "observer"},
};

static const struct row ipv6_rows[] = {
    {IPV6, "--allow ::1", "admin"},
    {IPV6, "--allow ::/127", "admin"},
    {IPV6, "--allow ::2/127", NULL},
    {IPV6, "--allow 0.0.0.0/0", NULL},
    {IPV6, "--trust ::/0=observer", "observer"},
    {MAPPED, "--allow 127.0.0.0/8", "admin"},
    {MAPPED, "--allow ::/0", NULL},
    {MAPPED, "--trust 127.0.0.1=client", "client"},
};

static void check(const struct row *row)
{
    const char *path = test_format("%s/socket", test_directory());
    const char *hosts[] = {"127.0.0.1", "::ffff:127.0.0.1", "::1", test_format("unix:%s", path)};
    int port = test_port();

    setenv("TOKENS", token_file(ALL_TOKENS), true);
    struct test_server *server = test_server_launch(
        test_format("$BUILD/beanstalkd -l %s -p %d %s", hosts[row->peer], port, row->flags), port);
    struct test_client *client = row->peer == UNIX   ? dial_unix(path)
                                 : row->peer == IPV6 ? dial_address("::1", port)
                                                     : dial(server);
    if (row->role) {
        expect_role(client, row->role);
    } else {
        expect_closed(client);
        assert_contains(test_server_log(server), "no --allow covers it");
    }
}

TEST_EACH(an_address_gets_what_the_flags_give_it, ROWS(rows))
{
    check(&rows[_i]);
}

TEST_EACH(so_does_one_over_ipv6, ROWS(ipv6_rows))
{
    test_needs_ipv6();
    check(&ipv6_rows[_i]);
}

static const char *const mistakes[][2] = {
    {"--allow localhost", "is not an IP address"},
    {"--allow 10.0/8", "is not an IP address"},
    {"--allow 10.0.0.0/8,10.1.0.0/16", "needs 0 to 32"},
    {"--allow 10.0.0.0/33", "needs 0 to 32"},
    {"--allow 10.0.0.0/", "needs 0 to 32"},
    {"--allow ::/129", "needs 0 to 128"},
    {"--allow 10.1.2.3/8", "bits set beyond its prefix"},
    {"--trust 10.0.0.0/8", "does not end in =observer"},
    {"--trust 10.0.0.0/8=root", "does not end in =observer"},
    {"--trust =admin", "is not an IP address"},
};

TEST_EACH(a_mistaken_range_is_refused, ROWS(mistakes))
{
    expect_no_start(mistakes[_i][0], mistakes[_i][1]);
}
