#include "tls/tunnel.h"

#include <pthread.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <unistd.h>

struct tunnel {
    gnutls_session_t session;
    gnutls_certificate_credentials_t credentials;
    int outer, inner; /* to the server, and to the script */
    pthread_t sender, receiver;
    bool is_running;
};

static void *send_on(void *thing)
{
    struct tunnel *tunnel = thing;
    char bytes[16384];
    ssize_t count;

    while ((count = read(tunnel->inner, bytes, sizeof bytes)) > 0 &&
           gnutls_record_send(tunnel->session, bytes, count) == count)
        continue;
    gnutls_bye(tunnel->session, GNUTLS_SHUT_WR);
    return NULL;
}

static void *receive_on(void *thing)
{
    struct tunnel *tunnel = thing;
    char bytes[16384];
    ssize_t count;

    do /* GNUTLS_E_AGAIN follows a ticket */
        count = gnutls_record_recv(tunnel->session, bytes, sizeof bytes);
    while (count == GNUTLS_E_AGAIN ||
           (count > 0 && send(tunnel->inner, bytes, count, MSG_NOSIGNAL) == count));
    shutdown(tunnel->inner, SHUT_WR);
    return NULL;
}

static void finish(void *thing)
{
    struct tunnel *tunnel = thing;

    if (tunnel->is_running) {
        shutdown(tunnel->outer, SHUT_RDWR);
        shutdown(tunnel->inner, SHUT_RDWR);
        pthread_join(tunnel->sender, NULL);
        pthread_join(tunnel->receiver, NULL);
        close(tunnel->outer);
        close(tunnel->inner);
    }
    gnutls_deinit(tunnel->session);
    gnutls_certificate_free_credentials(tunnel->credentials);
}

static void configure(struct tunnel *tunnel, struct tunnel_settings settings)
{
    gnutls_x509_crt_t authority = settings.authority->certificate;

    /* Forced, or a certificate from an authority that the server does not name is held back. */
    ck_assert_int_eq(
        gnutls_init(&tunnel->session, GNUTLS_CLIENT | GNUTLS_NO_SIGNAL | GNUTLS_FORCE_CLIENT_CERT),
        0);
    ck_assert_int_eq(gnutls_certificate_allocate_credentials(&tunnel->credentials), 0);
    ck_assert_int_eq(gnutls_certificate_set_x509_trust(tunnel->credentials, &authority, 1), 1);
    if (settings.identity) {
        gnutls_x509_crt_t own = settings.identity->certificate;
        ck_assert_int_eq(
            gnutls_certificate_set_x509_key(tunnel->credentials, &own, 1, settings.identity->key),
            0);
    }
    ck_assert_int_eq(
        gnutls_priority_set_direct(tunnel->session,
                                   settings.priorities ? settings.priorities : "NORMAL", NULL),
        0);
    gnutls_credentials_set(tunnel->session, GNUTLS_CRD_CERTIFICATE, tunnel->credentials);
    gnutls_session_set_verify_cert(tunnel->session, "localhost", 0);
    gnutls_transport_set_int(tunnel->session, tunnel->outer);
}

struct test_client *tunnel_open(struct test_client *client, struct tunnel_settings settings)
{
    struct tunnel *tunnel = test_keep(calloc(1, sizeof *tunnel));
    struct timeval patience = {.tv_sec = PATIENCE_SECONDS};
    int pair[2];

    tunnel->outer = client->fd;
    configure(tunnel, settings);
    test_defer(finish, tunnel);
    if (gnutls_handshake(tunnel->session) != GNUTLS_E_SUCCESS)
        return NULL;

    ck_assert_int_eq(socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, pair), 0);
    client->fd = pair[0];
    tunnel->inner = pair[1];
    setsockopt(client->fd, SOL_SOCKET, SO_RCVTIMEO, &patience, sizeof patience);
    /* Or running out of patience would pass for the server closing. */
    setsockopt(tunnel->outer, SOL_SOCKET, SO_RCVTIMEO, &(struct timeval){0}, sizeof patience);
    ck_assert_int_eq(pthread_create(&tunnel->sender, NULL, send_on, tunnel), 0);
    ck_assert_int_eq(pthread_create(&tunnel->receiver, NULL, receive_on, tunnel), 0);
    tunnel->is_running = true;
    return client;
}

enum visit tunnel_visit(int port, struct tunnel_settings settings, gnutls_datum_t *session,
                        const char *request)
{
    struct test_client *client = dial_address("127.0.0.1", port);
    struct tunnel tunnel = {.outer = client->fd};
    enum visit visit = VISIT_REFUSED;
    ssize_t count = 0;
    char byte;

    configure(&tunnel, settings);
    if (session->data)
        ck_assert_int_eq(gnutls_session_set_data(tunnel.session, session->data, session->size), 0);
    if (gnutls_handshake(tunnel.session) == GNUTLS_E_SUCCESS &&
        gnutls_record_send(tunnel.session, request, strlen(request)) > 0) {
        while ((count = gnutls_record_recv(tunnel.session, &byte, 1)) == GNUTLS_E_AGAIN)
            continue;
    }
    if (count == 1) {
        visit = gnutls_session_is_resumed(tunnel.session) ? VISIT_RESUMED : VISIT_FULL_HANDSHAKE;
        ck_assert_int_eq(gnutls_session_get_data2(tunnel.session, session), 0);
        test_keep(session->data);
    }
    finish(&tunnel);
    hang_up(client);
    return visit;
}

struct tls_server tls_server_start(const char *flags)
{
    struct tls_server tls = {.tls_port = test_port()};

    tls.authority = test_certificate(CERTIFICATE_AUTHORITY, NULL, 1);
    tls.certificate = test_certificate(CERTIFICATE_SERVER, tls.authority, 1);
    setenv("AUTHORITY", tls.authority->file, true);
    tls.server = test_server_start(test_format("--tls-listen 127.0.0.1:%d %s %s", tls.tls_port,
                                               test_certificate_flags(tls.certificate), flags));
    test_server_await_log(tls.server, "listening on");
    return tls;
}

struct test_client *dial_tls(const struct tls_server *tls)
{
    struct test_client *client = tunnel_open(dial_address("127.0.0.1", tls->tls_port),
                                             (struct tunnel_settings){.authority = tls->authority});
    ck_assert_msg(client, "no handshake: %.3000s", test_server_log(tls->server));
    return client;
}
