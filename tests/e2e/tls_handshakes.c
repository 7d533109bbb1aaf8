/* Resumed sessions, and the thread that does the handshakes. */
#include "access.h"
#include "tls/tunnel.h"

#include <sys/socket.h>
#include <unistd.h>

enum { MINUTE = 60, DAY = 24 * 60 * MINUTE, CROWD = 200 };

static const char *const versions[] = {"NORMAL:-VERS-ALL:+VERS-TLS1.2",
                                       "NORMAL:-VERS-ALL:+VERS-TLS1.3"};

/* A client that keeps its session, and has a certificate that lasts for a day. */
struct visitor {
    struct tls_server tls;
    struct tunnel_settings settings;
    gnutls_datum_t session;
};

static struct visitor visitor_of(struct tls_server tls, const char *version)
{
    struct test_certificate *identity = test_certificate(CERTIFICATE_CLIENT, tls.authority, 1);
    return (struct visitor){.tls = tls, .settings = {tls.authority, identity, version}};
}

#define expect_visit(visitor, wanted)                                                              \
    ck_assert_int_eq(tunnel_visit((visitor)->tls.tls_port, (visitor)->settings,                    \
                                  &(visitor)->session, "put 0 0 60 1\r\nx\r\n"),                   \
                     wanted)

TEST_EACH(a_session_is_resumed_again_and_again_until_a_reload, 2 * ROWS(versions))
{
    struct visitor visitor =
        visitor_of(tls_server_start(_i / 2 ? "--tls-client-ca $AUTHORITY" : ""), versions[_i % 2]);

    expect_visit(&visitor, VISIT_FULL_HANDSHAKE);
    for (int i = 0; i < 3; i++)
        expect_visit(&visitor, VISIT_RESUMED);
    reload(visitor.tls.server, "reloaded the certificate");
    expect_visit(&visitor, VISIT_FULL_HANDSHAKE);
    expect_visit(&visitor, VISIT_RESUMED);
    expect_field(dial(visitor.tls.server), "stats", "total-jobs", "6");
}

TEST_EACH(a_session_does_not_outlast_its_authority, ROWS(versions))
{
    struct visitor visitor =
        visitor_of(tls_server_start("--tls-client-ca $AUTHORITY"), versions[_i]);

    expect_visit(&visitor, VISIT_FULL_HANDSHAKE);
    ck_assert_int_eq(
        rename(test_certificate(CERTIFICATE_AUTHORITY, NULL, 1)->file, visitor.tls.authority->file),
        0);
    reload(visitor.tls.server, "reloaded the certificate");
    expect_visit(&visitor, VISIT_REFUSED);
}

TEST_EACH(a_session_does_not_keep_the_role_of_a_token, ROWS(versions))
{
    struct visitor visitor = visitor_of(
        tls_server_start(test_format("--token-file %s", token_file(ALL_TOKENS))), versions[_i]);

    tunnel_visit(visitor.tls.tls_port, visitor.settings, &visitor.session,
                 "auth " ADMIN_TOKEN "\r\n");
    expect_visit(&visitor, VISIT_RESUMED);
    expect_field(log_in(dial(visitor.tls.server), ADMIN_TOKEN), "stats", "total-jobs", "0");
}

static void shift_clock(const char *link, int seconds)
{
    unlink(link);
    ck_assert_int_eq(symlink(test_format("%d", seconds), link), 0);
}

TEST_EACH(a_session_ends_after_an_hour_or_when_the_clients_certificate_expires, ROWS(versions))
{
    struct visitor visitor =
        visitor_of(tls_server_start("--tls-client-ca $AUTHORITY"), versions[_i]);
    struct test_server *server = visitor.tls.server;
    const char *link = test_format("%s/shift", test_directory());

    test_server_stop(server);
    server->program =
        test_format(PRELOAD("wall-clock.so") "WALL_CLOCK_SHIFT=%s $BUILD/beanstalkd", link);
    test_server_restart(server);

    expect_visit(&visitor, VISIT_FULL_HANDSHAKE);
    shift_clock(link, 61 * MINUTE);
    expect_visit(&visitor, VISIT_FULL_HANDSHAKE);

    shift_clock(link, DAY - 10 * MINUTE);
    expect_visit(&visitor, VISIT_FULL_HANDSHAKE);
    expect_visit(&visitor, VISIT_RESUMED);
    shift_clock(link, DAY + 10 * MINUTE);
    expect_visit(&visitor, VISIT_REFUSED);
    test_server_await_log(server, "has expired since its session began");
}

static void free_credentials(void *credentials)
{
    gnutls_certificate_free_credentials(credentials);
}

static void free_session(void *session)
{
    gnutls_deinit(session);
}

/* One that takes any certificate. */
static gnutls_session_t client_session(int fd)
{
    gnutls_certificate_credentials_t credentials;
    gnutls_session_t session;

    ck_assert_int_eq(gnutls_certificate_allocate_credentials(&credentials), 0);
    test_defer(free_credentials, credentials);
    ck_assert_int_eq(gnutls_init(&session, GNUTLS_CLIENT), 0);
    test_defer(free_session, session);
    gnutls_set_default_priority(session);
    gnutls_credentials_set(session, GNUTLS_CRD_CERTIFICATE, credentials);
    gnutls_transport_set_int(session, fd);
    return session;
}

/* The bytes with which a client begins. */
static gnutls_datum_t client_hello(void)
{
    gnutls_datum_t hello = {test_keep(malloc(4096)), 0};
    int pair[2];

    ck_assert_int_eq(socketpair(AF_UNIX, SOCK_STREAM, 0, pair), 0);
    ck_assert_int_eq(shutdown(pair[1], SHUT_WR), 0);
    gnutls_handshake(client_session(pair[0]));
    hello.size = (unsigned)read(pair[1], hello.data, 4096);
    close(pair[0]);
    close(pair[1]);
    return hello;
}

static void say_hello(const struct tls_server *tls, struct test_client *crowd[CROWD])
{
    gnutls_datum_t hello = client_hello();

    for (int i = 0; i < CROWD; i++) {
        crowd[i] = dial_address("127.0.0.1", tls->tls_port);
        send(crowd[i]->fd, hello.data, hello.size, MSG_NOSIGNAL);
    }
}

/* Newcomers push out connections whose steps are waiting for the thread, or are with it. */
TEST_EACH(handshakes_can_be_cut_short_at_any_point, 2)
{
    struct tls_server tls = tls_server_start(_i ? "--max-connections 8" : "");
    struct test_client *observer = dial_tls(&tls), *crowd[CROWD];

    expect_role(observer, "admin");
    say_hello(&tls, crowd);
    reload(tls.server, "reloaded the certificate");
    for (int i = 0; i < CROWD; i++)
        hang_up(crowd[i]);
    put_job(dial_tls(&tls), "x");
    await_field(observer, "stats", "current-connections", "2");

    say_hello(&tls, crowd);
    test_server_stop(tls.server);
}

static int stop_server(gnutls_session_t session, unsigned type, unsigned when, unsigned is_incoming,
                       const gnutls_datum_t *message)
{
    return is_incoming ? kill(*(pid_t *)gnutls_session_get_ptr(session), SIGSTOP) : 0;
}

/* The server is stopped before the client's last message, so that it finds both in one read. */
TEST_EACH(a_command_that_comes_with_the_end_of_the_handshake_is_run, 2)
{
    struct tls_server tls = tls_server_start("");
    gnutls_session_t session = client_session(dial_address("127.0.0.1", tls.tls_port)->fd);
    int size = _i ? 10000 : 1;
    const char *put = test_format("put 0 0 60 %d\r\n%s\r\n", size, repeated('x', size));

    gnutls_session_set_ptr(session, &tls.server->pid);
    gnutls_handshake_set_hook_function(session, GNUTLS_HANDSHAKE_FINISHED, GNUTLS_HOOK_POST,
                                       stop_server);
    ck_assert_int_eq(gnutls_handshake(session), 0);
    ck_assert_int_eq(gnutls_record_send(session, put, strlen(put)), strlen(put));
    kill(tls.server->pid, SIGCONT);
    await_field(dial(tls.server), "stats", "total-jobs", "1");
}
