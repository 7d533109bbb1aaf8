/* The client's side of TLS, with GnuTLS. */
#include "tls.h"

#include "../util/fail.h"
#include "../util/value.h"
#include "../util/wait.h"

#include <arpa/inet.h>
#include <errno.h>
#include <gnutls/gnutls.h>
#include <gnutls/x509.h>
#include <netinet/in.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/socket.h>

struct tls {
    gnutls_certificate_credentials_t credentials;
    gnutls_session_t session;
    gnutls_typed_vdata_st expected[2]; /* of the certificate; the session borrows this */
    bool send_unfinished;
};

/* After a failure to load the file: true, with `error` filled, if the cause is its format. */
static bool explain_format(const char *file, char *error)
{
    gnutls_datum_t bytes;

    if (gnutls_load_file(file, &bytes) < 0)
        return false;
    bool wrong = bytes.size > 0 && !memmem(bytes.data, bytes.size, "-----BEGIN ", 11);
    gnutls_memset(bytes.data, 0, bytes.size);
    gnutls_free(bytes.data);
    if (wrong)
        snprintf(error, ERROR_SIZE,
                 "cannot use %s: PEM is needed; convert DER with 'openssl x509 -inform der' or "
                 "'openssl pkey -inform der', and PKCS#12 with 'openssl pkcs12 -nodes'",
                 file);
    return wrong;
}

static bool load_credentials(struct tls *tls, const struct endpoint *endpoint, char *error)
{
    const char *ca = endpoint->tls_ca, *cert = endpoint->tls_cert;
    const char *key = endpoint->tls_key ? endpoint->tls_key : cert;

    if (gnutls_certificate_allocate_credentials(&tls->credentials) < 0)
        out_of_memory();
    int result = 1;
    if (ca)
        result = gnutls_certificate_set_x509_trust_file(tls->credentials, ca, GNUTLS_X509_FMT_PEM);
    else if (!endpoint->tls_insecure)
        gnutls_certificate_set_x509_system_trust(tls->credentials);
    if (result <= 0) {
        if (!explain_format(ca, error))
            snprintf(error, ERROR_SIZE, "cannot use %s: %s", ca,
                     result < 0 ? gnutls_strerror(result) : "it holds no PEM certificate");
        return false;
    }
    if (cert)
        result =
            gnutls_certificate_set_x509_key_file(tls->credentials, cert, key, GNUTLS_X509_FMT_PEM);
    if (result < 0 && !explain_format(cert, error) && !explain_format(key, error))
        snprintf(error, ERROR_SIZE, "cannot use the certificate %s with the key %s: %s", cert, key,
                 gnutls_strerror(result));
    return result >= 0;
}

static bool is_numeric(const char *host)
{
    struct in6_addr address;
    return inet_pton(AF_INET, host, &address) == 1 || inet_pton(AF_INET6, host, &address) == 1;
}

static int start_session(struct tls *tls, const struct endpoint *endpoint, int fd)
{
    const char *host = endpoint->host;
    int result = gnutls_init(&tls->session, GNUTLS_CLIENT | GNUTLS_NONBLOCK | GNUTLS_NO_SIGNAL);

    if (result == 0)
        result =
            gnutls_set_default_priority_append(tls->session, "-VERS-TLS1.0:-VERS-TLS1.1", NULL, 0);
    if (result == 0)
        result = gnutls_credentials_set(tls->session, GNUTLS_CRD_CERTIFICATE, tls->credentials);
    if (result == 0 && !is_numeric(host))
        result = gnutls_server_name_set(tls->session, GNUTLS_NAME_DNS, host, strlen(host));
    if (result < 0)
        return result;
    tls->expected[0] = (gnutls_typed_vdata_st){GNUTLS_DT_DNS_HOSTNAME, (unsigned char *)host, 0};
    tls->expected[1] = (gnutls_typed_vdata_st){GNUTLS_DT_KEY_PURPOSE_OID,
                                               (unsigned char *)GNUTLS_KP_TLS_WWW_SERVER, 0};
    if (!endpoint->tls_insecure)
        gnutls_session_set_verify_cert2(tls->session, tls->expected, 2, 0);
    gnutls_transport_set_int(tls->session, fd);
    return 0;
}

static const char *explain(const struct tls *tls, int result)
{
    const char *alert = result == GNUTLS_E_FATAL_ALERT_RECEIVED
                            ? gnutls_alert_get_name(gnutls_alert_get(tls->session))
                            : NULL;
    if (result == GNUTLS_E_UNEXPECTED_PACKET || result == GNUTLS_E_UNEXPECTED_PACKET_LENGTH ||
        result == GNUTLS_E_UNSUPPORTED_VERSION_PACKET)
        return "the server does not speak TLS on this port";
    return alert ? alert : gnutls_strerror(result);
}

static void explain_handshake(const struct tls *tls, int result, char *error)
{
    gnutls_datum_t why;

    if (result != GNUTLS_E_CERTIFICATE_VERIFICATION_ERROR ||
        gnutls_certificate_verification_status_print(
            gnutls_session_get_verify_cert_status(tls->session), GNUTLS_CRT_X509, &why, 0) < 0) {
        snprintf(error, ERROR_SIZE, "TLS failed: %s", explain(tls, result));
        return;
    }
    snprintf(error, ERROR_SIZE, "%.*s", TEXT_ARGS(text_trim(text_of((char *)why.data))));
    gnutls_free(why.data);
}

static bool handshake(struct tls *tls, const struct endpoint *endpoint, int fd, char *error)
{
    int result = start_session(tls, endpoint, fd);

    while (!gnutls_error_is_fatal(result) && (result = gnutls_handshake(tls->session)) < 0) {
        short event = gnutls_record_get_direction(tls->session) ? POLLOUT : POLLIN;
        if (result == GNUTLS_E_AGAIN && !descriptor_wait(fd, event, endpoint->timeout))
            result = GNUTLS_E_TIMEDOUT;
    }
    if (result < 0)
        explain_handshake(tls, result, error);
    return result >= 0;
}

static void tls_free(struct tls *tls)
{
    if (tls->session)
        gnutls_deinit(tls->session);
    gnutls_certificate_free_credentials(tls->credentials);
    free(tls);
}

struct tls *tls_open(const struct endpoint *endpoint, int fd, char error[static ERROR_SIZE])
{
    struct tls *tls = allocated(calloc(1, sizeof *tls));

    if (load_credentials(tls, endpoint, error) && handshake(tls, endpoint, fd, error))
        return tls;
    tls_free(tls);
    return NULL;
}

void tls_close(struct tls *tls)
{
    gnutls_bye(tls->session, GNUTLS_SHUT_WR);
    tls_free(tls);
}

static ssize_t to_errno(const struct tls *tls, ssize_t result, const char **reason)
{
    if (result >= 0)
        return result;
    errno = gnutls_error_is_fatal((int)result) ? EPROTO : EAGAIN;
    *reason = explain(tls, (int)result);
    return -1;
}

ssize_t tls_send(struct tls *tls, const void *bytes, size_t size, const char **reason)
{
    ssize_t result = tls->send_unfinished ? gnutls_record_send(tls->session, NULL, 0)
                                          : gnutls_record_send(tls->session, bytes, size);
    tls->send_unfinished = result == GNUTLS_E_AGAIN || result == GNUTLS_E_INTERRUPTED;
    return to_errno(tls, result, reason);
}

ssize_t tls_receive(struct tls *tls, void *bytes, size_t size, const char **reason)
{
    ssize_t result = gnutls_record_recv(tls->session, bytes, size);
    /* Treat a close without close_notify as a normal one. A truncated reply is still noticed, since
     * replies state their lengths. */
    return result == GNUTLS_E_PREMATURE_TERMINATION ? 0 : to_errno(tls, result, reason);
}
