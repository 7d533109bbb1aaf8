/* Who is served over HTTP, and the limits on what they may send. */
#include "access.h"
#include "http.h"

#include <poll.h>

#define BEARER(token) "Authorization: Bearer " token "\r\n"
#define ON_A_NETWORK "--http 0.0.0.0:$PORT --allow 127.0.0.1"

static const char *const data_paths[] = {"/api/overview", "/api/tubes", "/api/command?line=stats"};

TEST(the_page_comes_with_a_strict_policy)
{
    struct site site = site_start("");
    struct response page = get(site, "/");

    expect_response(page, 200, "<title>beanstalkd</title>");
    assert_contains(page.head, "Content-Type: text/html; charset=utf-8");
    assert_contains(page.head, "Content-Security-Policy: default-src 'none'; script-src 'self';");
    assert_contains(page.head, "frame-ancestors 'none'");
    ck_assert_ptr_null(strstr(page.head, "unsafe"));
    assert_contains(get(site, "/main.js").head, "Content-Type: text/javascript");
    expect_response(get(site, "/../Makefile"), 404, "nothing");
    assert_contains(test_server_log(site.server), test_format("http://127.0.0.1:%d/", site.port));
}

static const struct {
    const char *headers;
    int status;
} origins[] = {
    {"Host: 127.0.0.1:11380\r\n", 200},
    {"Host: LOCALHOST\r\n", 200},
    {"Host: [::1]:80\r\n", 200},
    {"Host: queue.example:8080\r\n", 200},
    {"Host: other.example\r\n", 403},
    {"Host: localhost.other.example\r\n", 403},
    {"Host: 127.0.0.1.other.example\r\n", 403},
    {"Host: other.example\r\n" BEARER("anything-at-all-here"), 403},
    {"Host: localhost:1\r\nOrigin: http://localhost:1\r\n", 200},
    {"Host: localhost:1\r\nOrigin: http://localhost:2\r\n", 403},
    {"Host: localhost\r\nOrigin: http://other.example\r\n", 403},
    {"Host: localhost\r\nOrigin: null\r\n", 403},
    {"Sec-Fetch-Site: same-origin\r\n", 200},
    {"Sec-Fetch-Site: same-site\r\n", 403},
    {"Sec-Fetch-Site: cross-site\r\n", 403},
    {"Sec-Fetch-Site: cross-site\r\nSec-Fetch-Dest: document\r\n", 403},
};

TEST(other_sites_and_host_names_are_refused)
{
    struct site plain = site_start("--http-host queue.example");
    struct test_client *client = dial(plain.server);
    int accepted = 0;

    for (int i = 0; i < ROWS(origins); i++) {
        struct site site = with_headers(plain, origins[i].headers);
        ck_assert_msg(post(site, "put 0 0 60 1", "a").status == origins[i].status &&
                          get(site, "/api/tubes").status == origins[i].status,
                      "wrong answer to %s", origins[i].headers);
        accepted += origins[i].status == 200;
        ck_assert_int_eq(ask_number(client, "stats", "total-jobs"), accepted);
    }
    expect_response(get(with_headers(plain, "Host: other.example\r\n"), "/metrics"), 403,
                    "--http-host");
}

TEST(a_link_from_another_site_opens_the_page)
{
    struct site site = with_headers(site_start(""), "Sec-Fetch-Site: cross-site\r\n");
    ck_assert_int_eq(get(site, "/").status, 403);
    site.headers = "Sec-Fetch-Site: cross-site\r\nSec-Fetch-Dest: document\r\n";
    ck_assert_int_eq(get(site, "/").status, 200);
}

TEST_EACH(on_a_network_without_tokens_only_metrics_and_health_are_served, 2)
{
    test_needs_own_network();
    struct site site = site_start(_i ? ON_A_NETWORK " --trust 127.0.0.1=admin" : ON_A_NETWORK);

    assert_contains(test_server_log(site.server), "the dashboard needs --token-file");
    ck_assert_int_eq(get(site, "/metrics").status, 200);
    ck_assert_int_eq(get(with_headers(site, "Host: balancer.example\r\n"), "/readyz").status, 200);
    for (int i = 0; i < ROWS(data_paths); i++)
        expect_response(get(site, data_paths[i]), 403, "--token-file");
    expect_response(post(site, "drain", ""), 403, "--token-file");
}

static const struct {
    const char *flags, *headers;
    int look, kick, undrain;
} roles[] = {
    {"", "", 401, 401, 401},
    {"", BEARER("not-one-of-the-tokens"), 401, 401, 401},
    {"", BEARER(OBSERVER_TOKEN), 200, 403, 403},
    {"", BEARER(CLIENT_TOKEN), 200, 200, 403},
    {"", BEARER(ADMIN_TOKEN), 200, 200, 200},
    {ON_A_NETWORK, "Host: queue.example\r\n" BEARER(ADMIN_TOKEN), 200, 200, 200},
    {"--trust 127.0.0.1=observer", "", 200, 403, 403},
    {"--trust 127.0.0.1=observer", BEARER(ADMIN_TOKEN), 200, 200, 200},
    {"--trust 127.0.0.1=admin", BEARER("not-one-of-the-tokens"), 401, 401, 401},
    {"--trust 192.0.2.0/24=admin", "", 401, 401, 401},
};

TEST_EACH(tokens_and_trust_give_the_same_roles_as_on_a_connection, ROWS(roles))
{
    if (strstr(roles[_i].flags, ON_A_NETWORK))
        test_needs_own_network();
    const char *flags = test_format("--token-file %s %s", token_file(ALL_TOKENS), roles[_i].flags);
    struct site site = with_headers(site_start(flags), roles[_i].headers);

    for (int i = 0; i < ROWS(data_paths); i++)
        ck_assert_int_eq(get(site, data_paths[i]).status, roles[_i].look);
    ck_assert_int_eq(get(site, "/metrics").status, roles[_i].look);
    ck_assert_int_eq(post(site, "kick 1", "").status, roles[_i].kick);
    ck_assert_int_eq(post(site, "undrain", "").status, roles[_i].undrain);
    ck_assert_int_eq(get(site, "/readyz").status, 200);
    ck_assert_int_eq(get(site, "/").status, 200);
}

TEST(a_wrong_token_closes_the_connection_and_is_not_logged)
{
    struct site site = site_start(test_format("-V --token-file %s", token_file(ALL_TOKENS)));
    struct test_client *client = dial_site(site);

    say(client, "GET /metrics HTTP/1.1\r\nHost: localhost\r\n" BEARER("a-mistyped-secret"));
    struct response response = read_response(client);
    assert_contains(response.head, "WWW-Authenticate: Bearer");
    assert_contains(response.head, "Connection: close");
    ck_assert_ptr_null(strstr(test_server_log(site.server), "secret"));
}

TEST(a_reload_changes_the_tokens)
{
    const char *path = token_file(ALL_TOKENS);
    struct site site = site_start(test_format("--token-file %s", path));

    write_private_file(path, "observer " CLIENT_TOKEN "\n");
    reload(site.server, "reloaded the tokens");
    ck_assert_int_eq(get(with_headers(site, BEARER(ADMIN_TOKEN)), "/metrics").status, 401);
    ck_assert_int_eq(post(with_headers(site, BEARER(CLIENT_TOKEN)), "kick 1", "").status, 403);
}

TEST(allow_guards_the_listener)
{
    ck_assert_int_eq(get(site_start("--allow 192.0.2.0/24"), "/healthz").status, 0);
    ck_assert_int_eq(get(site_start("--allow 127.0.0.0/8"), "/healthz").status, 200);
}

TEST(a_request_past_a_limit_is_refused_without_being_read)
{
    struct site site = site_start("-z 10");
    const char *put = command_request("POST", "put 0 0 60 10");
    static const struct {
        const char *header;
        int status;
    } bodies[] = {{"Content-Length: 11", 413}, {"Transfer-Encoding: chunked", 411}};

    for (int i = 0; i < ROWS(bodies); i++) {
        struct test_client *client = dial_site(site);
        say(client, "%s HTTP/1.1\r\nHost: localhost\r\n%s\r\n", put, bodies[i].header);
        ck_assert_int_eq(read_response(client).status, bodies[i].status);
    }
    ck_assert_int_eq(fetch(site, "GET /metrics", "a").status, 413);
    assert_contains(fetch(site, "POST /metrics", "").head, "Allow: GET, HEAD");
    ck_assert_int_eq(fetch(site, "DELETE /api/command?line=stats", "").status, 405);

    const char *huge = test_format("Cookie: %s\r\n", repeated('x', 100000));
    ck_assert_int_ne(get(with_headers(site, huge), "/healthz").status, 200);
    expect_response(fetch(site, put, "0123456789"), 200, "INSERTED 1");
}

TEST_EACH(neither_kind_of_client_can_use_up_the_descriptors_of_the_other, 2)
{
    if (_i)
        test_needs_own_network();
    struct site site;
    site.server = test_server_start_as("prlimit --nofile=100 $BUILD/beanstalkd",
                                       site_flags(&site, _i ? ON_A_NETWORK : ""));
    struct test_client *idlers[120];

    for (int i = 0; i < ROWS(idlers); i++)
        idlers[i] = dial_site(site);
    if (_i)
        expect_closed(idlers[ROWS(idlers) - 1]);
    ask(dial(site.server), "list-tube-used", "USING default");
    AWAIT(is_idle(site.server));

    for (int i = 0; i < ROWS(idlers); i++) {
        hang_up(idlers[i]);
        dial(site.server);
    }
    test_server_await_log(site.server, "cannot take more connections");
    AWAIT(get(site, "/healthz").status == 200);
}

/* The server is stopped meanwhile, so that it finds them all closed in one turn. */
TEST(it_answers_after_all_its_connections_close_together)
{
    struct site site = site_start("");
    struct test_client *clients[64];

    for (int i = 0; i < ROWS(clients); i++) {
        clients[i] = dial_site(site);
        say(clients[i], "GET /healthz HTTP/1.1\r\nHost: localhost\r\n");
        assert_contains(hear(clients[i]), "200");
    }
    AWAIT(is_idle(site.server));
    test_server_freeze(site.server);
    for (int i = 0; i < ROWS(clients); i++)
        hang_up(clients[i]);
    struct test_client *probe = send_request(dial_site(site), site, "GET /healthz", "");
    test_server_thaw(site.server);

    /* Well before the idle timeout would wake the server. */
    ck_assert_int_eq(poll(&(struct pollfd){.fd = probe->fd, .events = POLLIN}, 1, 7000), 1);
    ck_assert_int_eq(read_response(probe).status, 200);
}

TEST(a_bad_address_is_explained)
{
    expect_no_start("--http 11380", "is not ADDR:PORT");
    expect_no_start("--http unix:/a:80", "ADDR:PORT");
    expect_no_start(test_format("--http 127.0.0.1:%d", site_start("").port), "in use");
}
