/* The server's certificate, those of clients, and reloading them. */
#include "access.h"
#include "tls/tunnel.h"

/* Whether a client with these settings gets as far as a reply. */
static bool is_served(const struct tls_server *tls, struct tunnel_settings settings)
{
    struct test_client *client = tunnel_open(dial_address("127.0.0.1", tls->tls_port), settings);
    if (!client)
        return false;
    say(client, "list-tube-used");
    return hear_unless_closed(client);
}

static void copy(const char *from, const char *to)
{
    ck_assert_int_eq(test_run(NULL, "cp %s %s", from, to).status, 0);
}

static void replace(const struct test_certificate *old, const struct test_certificate *new)
{
    copy(new->file, old->file);
    copy(new->key_file, old->key_file);
}

TEST_EACH(a_client_needs_a_good_certificate, 2)
{
    const char *version = _i ? "NORMAL:-VERS-TLS1.3" : "NORMAL";
    struct tls_server tls = tls_server_start("-V --tls-client-ca $AUTHORITY");
    struct test_certificate *other = test_certificate(CERTIFICATE_AUTHORITY, NULL, 1);
    const struct {
        struct test_certificate *identity;
        const char *cause;
    } refused[] = {
        {NULL, "the client sent no certificate"},
        {test_certificate(CERTIFICATE_CLIENT, tls.authority, -1), "has expired"},
        {test_certificate(CERTIFICATE_CLIENT, other, 1), "not from a trusted authority"},
        {tls.certificate, "not meant for a TLS client"},
    };

    for (int i = 0; i < ROWS(refused); i++) {
        ck_assert(!is_served(
            &tls, (struct tunnel_settings){tls.authority, refused[i].identity, version}));
        test_server_await_log(tls.server, refused[i].cause);
    }
    struct test_certificate *good = test_certificate(CERTIFICATE_CLIENT, tls.authority, 1);
    ck_assert(is_served(&tls, (struct tunnel_settings){tls.authority, good, version}));
}

TEST(a_reload_changes_the_certificate_and_keeps_connections)
{
    struct tls_server tls = tls_server_start("");
    struct test_client *worker = dial_tls(&tls);
    struct test_certificate *authority = test_certificate(CERTIFICATE_AUTHORITY, NULL, 1);

    start_waiting(worker, dial(tls.server), 1);
    replace(tls.certificate, test_certificate(CERTIFICATE_SERVER, authority, 1));
    reload(tls.server, "reloaded the certificate");
    ck_assert(!is_served(&tls, (struct tunnel_settings){.authority = tls.authority}));
    tls.authority = authority;
    put_job(dial_tls(&tls), "hi");
    expect(worker, "RESERVED 1 2\r\nhi");
}

TEST(a_reload_changes_the_authorities_of_clients)
{
    struct tls_server tls = tls_server_start("--tls-client-ca $AUTHORITY");
    struct test_certificate *authority = test_certificate(CERTIFICATE_AUTHORITY, NULL, 1);
    struct tunnel_settings old = {tls.authority,
                                  test_certificate(CERTIFICATE_CLIENT, tls.authority, 1), NULL};
    struct tunnel_settings new = {tls.authority, test_certificate(CERTIFICATE_CLIENT, authority, 1),
                                  NULL};

    copy(authority->file, tls.authority->file);
    reload(tls.server, "reloaded the certificate");
    ck_assert(!is_served(&tls, old));
    ck_assert(is_served(&tls, new));
}

/* Shell commands that spoil the files $C and $K, given another pair in $C2 and $K2. */
static const char *const damage[][2] = {
    {"rm $C", "No such file"},
    {"rm $K", "No such file"},
    {": >$C", "holds no PEM block named CERTIFICATE"},
    {"cp $C $K", "holds no PEM block named PRIVATE KEY"},
    {"cp $C2 $C", "do not match"},
    {"sed /---/d $C2 | base64 -d >$C", "PEM is needed"},
    {"sed /---/d $K2 | base64 -d >$K", "PEM is needed"},
    {"head -n 3 $C2 >$C", "is cut short"},
};

static void spoil(const struct test_certificate *files, const char *command)
{
    struct test_certificate *other = test_certificate(CERTIFICATE_SERVER, NULL, 1);
    ck_assert_int_eq(test_run(NULL, "C=%s K=%s C2=%s K2=%s; %s", files->file, files->key_file,
                              other->file, other->key_file, command)
                         .status,
                     0);
}

TEST_EACH(bad_files_stop_a_start_but_not_a_running_server, ROWS(damage))
{
    const char *tokens = token_file(ALL_TOKENS);
    struct tls_server tls = tls_server_start(test_format("--token-file %s", tokens));

    spoil(tls.certificate, damage[_i][0]);
    write_private_file(tokens, "admin " CLIENT_TOKEN);
    reload(tls.server, "kept the old certificate");
    assert_contains(test_server_log(tls.server), damage[_i][1]);
    expect_role(log_in(dial_tls(&tls), CLIENT_TOKEN), "admin");

    expect_no_start(test_format("--tls-listen 127.0.0.1:%d %s", test_port(),
                                test_certificate_flags(tls.certificate)),
                    damage[_i][1]);
}

TEST(files_from_windows_and_one_file_for_both_work)
{
    struct tls_server tls = tls_server_start("");

    spoil(tls.certificate,
          "{ printf '\\357\\273\\277'; cat $C $K | sed 's/$/\\r/'; } >$C2; cp $C2 $C; cp $C2 $K");
    reload(tls.server, "reloaded the certificate");
    expect_role(dial_tls(&tls), "admin");
}

TEST(an_expired_certificate_replaces_nothing_but_does_not_stop_a_start)
{
    struct tls_server tls = tls_server_start("");

    replace(tls.certificate, test_certificate(CERTIFICATE_SERVER, tls.authority, -1));
    reload(tls.server, "kept the old certificate");
    expect_role(dial_tls(&tls), "admin");

    test_server_stop(tls.server);
    test_server_restart(tls.server);
    test_server_await_log(tls.server, "has expired");
    ck_assert(!is_served(&tls, (struct tunnel_settings){.authority = tls.authority}));
    expect_role(dial(tls.server), "admin");
}

static const char *const mistakes[][2] = {
    {"--tls-listen 127.0.0.1:0", "needs --tls-cert and --tls-key"},
    {"--tls-listen 127.0.0.1 $PAIR", "is not ADDR:PORT"},
    {"--tls-listen 127.0.0.1:0 --tls-cert $KEY", "need each other"},
    {"--tls-client-ca $KEY", "needs --tls-cert"},
    {"--tls-listen 127.0.0.1:0 $PAIR --tls-client-ca $KEY", "holds no PEM block named CERTIFICATE"},
    {"--http-tls $PAIR", "needs --http"},
    {"$PAIR", "would protect nothing"},
};

TEST_EACH(flags_that_do_not_add_up_are_refused, ROWS(mistakes))
{
    struct test_certificate *certificate = test_certificate(CERTIFICATE_SERVER, NULL, 1);

    setenv("PAIR", test_certificate_flags(certificate), true);
    setenv("KEY", certificate->key_file, true);
    expect_no_start(mistakes[_i][0], mistakes[_i][1]);
}

/* Further flags, and whether the server starts. */
static const struct {
    const char *flags;
    bool starts;
} plain_ports[] = {
    {"-l 0.0.0.0", false},
    {"--listen 0.0.0.0 --listen 127.0.0.1", false},
    {"-l 127.0.0.1", true},
    {"-l 0.0.0.0 --allow 10.0.0.0/8", true},
    {"-l 0.0.0.0 --trust 0.0.0.0/0=client", true},
};

TEST_EACH(client_certificates_leave_no_plain_port_open_by_accident, ROWS(plain_ports))
{
    test_needs_own_network();
    struct test_certificate *own = test_certificate(CERTIFICATE_SERVER, NULL, 1);
    const char *flags = test_format("--tls-listen 0.0.0.0:11301 %s --tls-client-ca %s %s",
                                    test_certificate_flags(own), own->file, plain_ports[_i].flags);

    if (plain_ports[_i].starts)
        test_server_await_log(test_server_launch(test_format("$BUILD/beanstalkd %s", flags), 0),
                              "listening on");
    else
        expect_no_start(flags, "does not guard the plain port 0.0.0.0:");
}

TEST_EACH(a_check_fails_where_a_reload_would, 2)
{
    struct test_certificate *own = test_certificate(CERTIFICATE_SERVER, NULL, _i ? -1 : 1);
    struct test_run run =
        test_run(NULL, "exec $BUILD/beanstalkd --check --tls-listen 127.0.0.1:%d %s",
                 test_server_start("")->port, test_certificate_flags(own));

    ck_assert_int_eq(run.status, _i);
    assert_contains(run.err, _i ? "has expired" : "");
}
