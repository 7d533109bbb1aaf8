/* TLS with clients that share no code with the server: OpenSSL's s_client, curl and Pheanstalk. */
#include "e2e/access.h"
#include "e2e/http.h"
#include "tls/tunnel.h"

#define SCRIPT "put 0 0 60 2\r\nhi\r\nreserve\r\nquit\r\n"

static struct test_run s_client(const struct tls_server *tls, const char *flags)
{
    return test_run(SCRIPT,
                    "openssl s_client -quiet -connect 127.0.0.1:%d -CAfile %s "
                    "-verify_hostname localhost -verify_return_error %s",
                    tls->tls_port, tls->authority->file, flags);
}

static void expect_served(struct test_run run)
{
    /* The status is 0 only if the server ended with a close_notify. */
    ck_assert_msg(run.status == 0, "ended with %d: %.2000s", run.status, run.err);
    assert_contains(run.out, "RESERVED 1 2\r\nhi\r\n");
}

static void expect_refused(struct test_run run, const char *cause)
{
    ck_assert_int_ne(run.status, 0);
    ck_assert_str_eq(run.out, "");
    assert_contains(run.err, cause);
}

static const char *const versions[] = {"-tls1_2", "-tls1_3"};

TEST_EACH(openssl_is_served, ROWS(versions))
{
    struct tls_server tls = tls_server_start("");

    expect_served(s_client(&tls, versions[_i]));
    expect_served(s_client(&tls, test_format("%s -maxfraglen 512", versions[_i])));
}

TEST(old_versions_and_slow_groups_are_refused)
{
    struct tls_server tls = tls_server_start("");

    expect_refused(s_client(&tls, "-tls1_1 -cipher DEFAULT@SECLEVEL=0"), "alert");
    expect_refused(s_client(&tls, "-tls1_3 -groups ffdhe8192"), "alert");
}

static const char *showing(const char *version, const struct test_certificate *identity)
{
    return test_format("%s -cert %s -key %s", version, identity->file, identity->key_file);
}

TEST_EACH(openssl_needs_a_good_client_certificate, ROWS(versions))
{
    struct tls_server tls = tls_server_start("--tls-client-ca $AUTHORITY");
    const char *version = versions[_i];
    struct test_certificate *expired = test_certificate(CERTIFICATE_CLIENT, tls.authority, -1);
    struct test_certificate *untrusted = test_certificate(CERTIFICATE_CLIENT, NULL, 1);
    struct test_certificate *good = test_certificate(CERTIFICATE_CLIENT, tls.authority, 1);

    expect_refused(s_client(&tls, version), "alert");
    expect_refused(s_client(&tls, showing(version, expired)), "alert");
    expect_refused(s_client(&tls, showing(version, untrusted)), "alert");
    expect_served(s_client(&tls, showing(version, good)));
}

TEST_EACH(openssl_resumes_until_a_reload_and_gets_no_early_data, ROWS(versions))
{
    struct tls_server tls = tls_server_start("--tls-client-ca $AUTHORITY");
    const char *session = test_format("%s/session", test_directory());
    const char *resumes = test_format("%s -sess_in %s", versions[_i], session);

    expect_served(s_client(&tls, showing(test_format("%s -sess_out %s", versions[_i], session),
                                         test_certificate(CERTIFICATE_CLIENT, tls.authority, 1))));
    /* It shows no certificate now, so nothing but resumption lets it in. */
    expect_served(s_client(&tls, resumes));
    if (_i == 1)
        assert_contains(test_run(NULL, "openssl sess_id -text -in %s", session).out,
                        "Max Early Data: 0\n");
    reload(tls.server, "reloaded the certificate");
    expect_refused(s_client(&tls, resumes), "alert");
}

/* With TLS 1.2, curl takes no tickets. */
TEST_EACH(curl_is_served_https_and_resumes_with_tls_1_3, 2)
{
    struct site site;
    struct tls_server tls = tls_server_start(site_flags(&site, "--http-tls"));
    const char *url = test_format("https://127.0.0.1:%d/healthz", site.port);
    struct test_run run = test_run(
        NULL, "curl -vf --noproxy '*' --tls-max 1.%d --cacert %s -H 'Connection: close' %s %s",
        2 + _i, tls.authority->file, url, url);

    ck_assert_msg(run.status == 0, "%.3000s", run.err);
    ck_assert_str_eq(run.out, "ok\nok\n");
    const char *certificate = strstr(run.err, "Certificate (11)");
    ck_assert(certificate && (_i == 0 || !strstr(certificate + 1, "Certificate (11)")));
}

/* Gives the server a certificate, and a key, that OpenSSL has made. */
static void remake(struct tls_server *tls, const char *flags)
{
    const struct test_certificate *files = tls->certificate;
    ck_assert_int_eq(test_run(NULL, "openssl req -x509 -subj /CN=localhost -out %s -keyout %s %s",
                              files->file, files->key_file, flags)
                         .status,
                     0);
    tls->authority = tls->certificate;
}

static const char *const key_kinds[] = {"rsa:2048", "ed25519",
                                        "ec -pkeyopt ec_paramgen_curve:P-384"};

TEST_EACH(keys_of_the_usual_kinds_work, ROWS(key_kinds))
{
    struct tls_server tls = tls_server_start("");

    remake(&tls, test_format("-nodes -newkey %s", key_kinds[_i]));
    reload(tls.server, "reloaded the certificate");
    expect_served(s_client(&tls, ""));
}

TEST(a_key_with_a_passphrase_is_named_as_the_cause)
{
    struct tls_server tls = tls_server_start("");

    remake(&tls, "-newkey ed25519 -passout pass:secret");
    reload(tls.server, "the key has a passphrase");
}

TEST(a_socket_that_systemd_names_tls_is_served_with_it)
{
    struct tls_server tls = {.tls_port = test_port()};
    tls.authority = test_certificate(CERTIFICATE_SERVER, NULL, 1);
    tls.server = test_server_launch(
        test_format("systemd-socket-activate -l 127.0.0.1:%d --fdname=tls $BUILD/beanstalkd %s",
                    tls.tls_port, test_certificate_flags(tls.authority)),
        tls.tls_port);

    test_server_await_log(tls.server, "Listening on");
    expect_served(s_client(&tls, ""));
}

static struct test_run pheanstalk(const struct tls_server *tls, const char *authority)
{
    return test_run(NULL, "php -d openssl.cafile=%s tests/tls/pheanstalk.php %d", authority,
                    tls->tls_port);
}

TEST(pheanstalk_is_served_from_a_trusted_address)
{
    struct tls_server tls = tls_server_start(
        test_format("--token-file %s --trust 127.0.0.1=client", token_file(ALL_TOKENS)));
    struct test_run run = pheanstalk(&tls, tls.authority->file);

    ck_assert_msg(run.status == 0, "%.1500s%.1500s", run.out, run.err);
    expect_field(dial(tls.server), "stats", "cmd-delete", "1");
}

TEST(pheanstalk_gets_nowhere_with_an_untrusted_expired_or_missing_certificate)
{
    struct tls_server tls = tls_server_start("");
    const char *other = test_certificate(CERTIFICATE_AUTHORITY, NULL, 1)->file;

    ck_assert_int_eq(pheanstalk(&tls, other).status, 255);
    expect_field(dial(tls.server), "stats", "total-jobs", "0");

    tls = tls_server_start("--tls-client-ca $AUTHORITY");
    ck_assert_int_eq(pheanstalk(&tls, tls.authority->file).status, 255);
    test_server_await_log(tls.server, "sent no certificate");

    struct test_certificate *expired = test_certificate(CERTIFICATE_SERVER, tls.authority, -1);
    test_server_stop(tls.server);
    tls.server->flags =
        test_format("--tls-listen 127.0.0.1:%d %s", tls.tls_port, test_certificate_flags(expired));
    test_server_restart(tls.server);
    test_server_await_log(tls.server, "listening on");
    ck_assert_int_eq(pheanstalk(&tls, tls.authority->file).status, 255);
    expect_refused(s_client(&tls, ""), "certificate has expired");
    expect_field(dial(tls.server), "stats", "total-jobs", "0");
}
