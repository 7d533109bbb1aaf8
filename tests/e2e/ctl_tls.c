/* beanstalkctl over TLS. */
#include "ctl/run.h"
#include "tls/tunnel.h"

/* The address of later commands is the TLS port's, and $AUTHORITY is the file that vouches. */
static struct tls_server aim_at_tls_server(const char *flags)
{
    struct tls_server tls = tls_server_start(flags);

    aim_at(tls.server);
    setenv("BEANSTALKD_ADDRESS", test_format("tls:127.0.0.1:%d", tls.tls_port), true);
    return tls;
}

TEST(the_server_is_verified_unless_that_is_turned_off)
{
    struct tls_server tls = aim_at_tls_server("");
    const char *stranger = test_certificate(CERTIFICATE_AUTHORITY, NULL, 1)->file;

    expect_failure("$ctl put a x", 1, "issuer is unknown");
    expect_failure(test_format("$ctl put a x --tls-ca %s", stranger), 1, "NOT trusted");
    expect_output("$ctl put a x --tls-ca $AUTHORITY", "1\n");
    expect_output(test_format("BEANSTALKD_TLS_CA=$AUTHORITY $ctl put a x --tls -s localhost:%d",
                              tls.tls_port),
                  "2\n");
    expect_output("$ctl put a x --tls-insecure", "3\n");
}

TEST_EACH(a_certificate_must_be_current_and_for_this_host, 2)
{
    struct test_certificate *authority = test_certificate(CERTIFICATE_AUTHORITY, NULL, 1);
    struct test_certificate *certificate =
        test_certificate(CERTIFICATE_SERVER, authority, _i ? 1 : -1);
    const char *address = test_format("127.0.0.%d:%d", _i ? 2 : 1, test_port());
    struct test_server *server = aim_at(test_server_start(
        test_format("--tls-listen %s %s", address, test_certificate_flags(certificate))));

    ask(dial(server), "list-tube-used", "USING default");
    expect_failure(test_format("$ctl tubes -s %s --tls-ca %s", address, authority->file), 1,
                   _i ? "name in the certificate does not match" : "expired");
}

static const char *const tls_variables[] = {"CA=$AUTHORITY", "CERT=$AUTHORITY", "KEY=$AUTHORITY"};

TEST_EACH(any_setting_keeps_the_token_off_a_plain_port, ROWS(tls_variables))
{
    struct tls_server tls = aim_at_tls_server("");
    struct test_client *client = dial(tls.server);
    struct test_run run = test_run(
        NULL, "BEANSTALKD_TOKEN=secret BEANSTALKD_TLS_%s $ctl put a x --timeout 0.2 -s :%d",
        tls_variables[_i], tls.server->port);

    ck_assert_int_ne(run.status, 0);
    expect_field(client, "stats", "cmd-stats", "1");
    expect_output(test_format("BEANSTALKD_TLS_CA=$AUTHORITY $ctl put a x -s :%d", tls.tls_port),
                  "1\n");
}

TEST(a_certificate_for_clients_only_is_not_a_servers)
{
    struct test_certificate *authority = test_certificate(CERTIFICATE_AUTHORITY, NULL, 1);
    struct test_certificate *certificate = test_certificate(CERTIFICATE_CLIENT, authority, 1);
    int port = test_port();
    struct test_server *server = aim_at(test_server_start(
        test_format("--tls-listen 127.0.0.1:%d %s", port, test_certificate_flags(certificate))));

    ask(dial(server), "list-tube-used", "USING default");
    expect_failure(test_format("$ctl tubes -s :%d --tls-ca %s", port, authority->file), 1,
                   "does not match the intended purpose");
}

static const char *const der_options[] = {"--tls-ca $der", "--tls-cert $der",
                                          "--tls-cert $AUTHORITY --tls-key $der"};

TEST_EACH(a_file_that_is_not_pem_is_named, ROWS(der_options))
{
    aim_at_tls_server("");
    setenv("der", test_format("%s/file.der", test_directory()), true);
    output_of(NULL, "grep -v -- ----- $AUTHORITY | base64 -d >$der");
    expect_failure(test_format("$ctl tubes %s", der_options[_i]), 1, "file.der: PEM is needed");
}

TEST(a_client_certificate_is_presented)
{
    struct tls_server tls = aim_at_tls_server("--tls-client-ca $AUTHORITY");
    struct test_certificate *mine = test_certificate(CERTIFICATE_CLIENT, tls.authority, 1);

    expect_failure("$ctl put a x --tls-ca $AUTHORITY", 1, "--tls-cert");
    expect_output(test_format("$ctl put a x --tls-ca $AUTHORITY --tls-cert %s --tls-key %s",
                              mine->file, mine->key_file),
                  "1\n");
    expect_failure(test_format("$ctl put a x --tls-cert %s", mine->file), 1,
                   "cannot use the certificate");
}

TEST(a_wrong_file_or_port_is_named)
{
    struct tls_server tls = aim_at_tls_server("");

    expect_failure("$ctl tubes --tls-ca no-such-file", 1, "cannot use no-such-file");
    expect_failure("$ctl tubes --tls-ca Makefile", 1, "PEM is needed");
    expect_failure(test_format("$ctl tubes --tls --timeout 1 -s :%d", tls.server->port), 1,
                   "TLS failed");
    expect_failure(test_format("$ctl tubes -s :%d", tls.tls_port), 1, "--tls");
}

TEST(bulk_traffic_flows_both_ways)
{
    struct tls_server tls = aim_at_tls_server("");
    const char *record =
        test_format("{\"tube\":\"a\",\"state\":\"buried\",\"body\":\"%s\"}", repeated('x', 60000));

    setenv("BEANSTALKD_TLS_CA", tls.authority->file, true);
    ck_assert_str_eq(output_of(record, "yes \"$(cat)\" | head -200 | $ctl restore"),
                     "restored 200 jobs\n");
    expect_output("$ctl dump | grep -c 'buried.*xx\"}$'", "200\n");
    expect_output("$ctl kick a -n 4; $ctl work a -j 2 --until-empty -- wc -c | uniq",
                  "kicked 4 jobs\n60000\n");
}
