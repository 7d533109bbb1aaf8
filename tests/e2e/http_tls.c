/* --http-tls. */
#include "access.h"
#include "http.h"
#include "http/http.h"
#include "tls/tunnel.h"

/* 0 if the client gets no response. */
static int status_for(struct site site, struct tunnel_settings settings)
{
    struct test_client *client = tunnel_open(dial_site(site), settings);
    return client ? read_response(send_request(client, site, "GET /metrics", "")).status : 0;
}

static struct tls_server start_secure(struct site *site, const char *flags)
{
    return tls_server_start(site_flags(site, test_format("--http-tls %s", flags)));
}

TEST(http_takes_the_same_certificate_and_versions)
{
    struct site site;
    struct tls_server tls = start_secure(&site, "");
    struct tunnel_settings settings = {.authority = tls.authority};

    dial_site(site); /* and never shakes hands */
    ck_assert_int_eq(status_for(site, settings), 200);
    settings.priorities = "NORMAL:-VERS-ALL:+VERS-TLS1.2";
    ck_assert_int_eq(status_for(site, settings), 200);
    settings.priorities = "NORMAL:-VERS-ALL:+VERS-TLS1.1";
    ck_assert_int_eq(status_for(site, settings), 0);
    ck_assert_int_eq(get(site, "/metrics").status, 0);
    test_server_await_log(tls.server, "https://127.0.0.1");
}

TEST(http_asks_for_the_same_client_certificates)
{
    struct site site;
    struct tls_server tls = start_secure(&site, "--tls-client-ca $AUTHORITY");
    struct test_certificate *other = test_certificate(CERTIFICATE_AUTHORITY, NULL, 1);
    const struct test_certificate *identities[] = {
        test_certificate(CERTIFICATE_CLIENT, tls.authority, 1),
        test_certificate(CERTIFICATE_CLIENT, tls.authority, -1),
        test_certificate(CERTIFICATE_CLIENT, other, 1),
        NULL,
    };

    for (int i = 0; i < ROWS(identities); i++) {
        struct tunnel_settings settings = {tls.authority, identities[i], NULL};
        ck_assert_int_eq(status_for(site, settings), i == 0 ? 200 : 0);
    }
}

static struct response post_securely(const struct tls_server *tls, struct site site,
                                     const char *line, const char *body)
{
    struct test_client *client =
        tunnel_open(dial_site(site), (struct tunnel_settings){.authority = tls->authority});
    return read_response(send_request(client, site, command_request("POST", line), body));
}

TEST(bodies_larger_than_the_sockets_hold_pass_both_ways)
{
    enum { SIZE = 8 << 20 };
    struct site site;
    struct tls_server tls = start_secure(&site, "-z 8M");
    char *body = repeated('x', SIZE);

    for (int i = 0; i < SIZE; i += 251)
        body[i] = (char)('a' + i % 23);
    expect_response(post_securely(&tls, site, test_format("put 0 0 60 %d", SIZE), body), 200,
                    "INSERTED");
    ck_assert(strstr(post_securely(&tls, site, "peek 1", "").body, body));
}

TEST(the_peers_address_counts_as_it_does_without_tls)
{
    struct site site;
    struct tls_server tls = start_secure(&site, "--trust 127.0.0.1=admin");

    expect_response(post_securely(&tls, site, "pause-tube default 1", ""), 200, "PAUSED");
    test_server_await_log(tls.server, "HTTP request from 127.0.0.1:");

    tls = start_secure(&site, "--allow 127.0.0.2");
    ck_assert(!tunnel_open(dial_site(site), (struct tunnel_settings){.authority = tls.authority}));
}

TEST(connections_beyond_the_limit_wait_their_turn)
{
    struct site site;
    struct tls_server tls = start_secure(&site, "");
    struct test_client *crowd[2 * HTTP_MAX_CONNECTIONS];

    for (int i = 0; i < ROWS(crowd); i++)
        crowd[i] = dial_site(site);
    struct test_client *last = dial_site(site);
    expect_silence(last, 0.05);
    for (int i = 0; i < ROWS(crowd); i++)
        hang_up(crowd[i]);
    ck_assert(tunnel_open(last, (struct tunnel_settings){.authority = tls.authority}));
    expect_response(read_response(send_request(last, site, "GET /healthz", "")), 200, "ok");
}

TEST(http_resumes_sessions)
{
    struct site site;
    struct tunnel_settings settings = {.authority = start_secure(&site, "").authority};
    const char *request = "GET /healthz HTTP/1.0\r\n\r\n";
    gnutls_datum_t session = {0};

    ck_assert_int_eq(tunnel_visit(site.port, settings, &session, request), VISIT_FULL_HANDSHAKE);
    ck_assert_int_eq(tunnel_visit(site.port, settings, &session, request), VISIT_RESUMED);
}

TEST(a_reload_changes_the_certificate_of_http_and_keeps_connections)
{
    struct site site;
    struct tls_server tls = start_secure(&site, "");
    struct tunnel_settings old = {.authority = tls.authority};
    struct tunnel_settings new = {.authority = test_certificate(CERTIFICATE_AUTHORITY, NULL, 1)};
    struct test_certificate *renewed = test_certificate(CERTIFICATE_SERVER, new.authority, 1);
    struct test_client *early = tunnel_open(dial_site(site), old);

    ck_assert(rename(renewed->file, tls.certificate->file) == 0 &&
              rename(renewed->key_file, tls.certificate->key_file) == 0);
    reload(tls.server, "reloaded the certificate");
    ck_assert_int_eq(status_for(site, new), 200);
    ck_assert_int_eq(status_for(site, old), 0);
    expect_response(read_response(send_request(early, site, "GET /healthz", "")), 200, "ok");
}
