#include "tls.h"

#include "util.h"

#include <errno.h>
#include <fcntl.h>
#include <gnutls/gnutls.h>
#include <gnutls/x509.h>
#include <time.h>
#include <unistd.h>

struct tls {
    gnutls_session_t session;
    bool resumes, has_offered, is_established;
};

/* What OpenSSL, and so PHP, prefers. */
#define PRIORITIES "NORMAL:-GROUP-ALL:+GROUP-X25519:+GROUP-SECP256R1"

static gnutls_certificate_credentials_t trust;
static gnutls_priority_t priority;
static gnutls_datum_t last_session;

static void must(int result)
{
    if (result < 0)
        fail("TLS: %s", gnutls_strerror(result));
}

static void save(const char *path, const gnutls_datum_t *pem)
{
    int fd = open(path, O_WRONLY | O_CREAT | O_EXCL, 0600);
    if (fd < 0 || write(fd, pem->data, pem->size) != (ssize_t)pem->size || close(fd) < 0)
        fail_errno("%s", path);
}

void tls_make_certificate(const char *certificate_path, const char *key_path, bool is_rsa)
{
    gnutls_datum_t pem;
    gnutls_x509_privkey_t key;
    must(gnutls_x509_privkey_init(&key));
    must(gnutls_x509_privkey_generate(
        key, is_rsa ? GNUTLS_PK_RSA : GNUTLS_PK_ECDSA,
        is_rsa ? 4096 : GNUTLS_CURVE_TO_BITS(GNUTLS_ECC_CURVE_SECP256R1), 0));
    must(gnutls_x509_privkey_export2(key, GNUTLS_X509_FMT_PEM, &pem));
    save(key_path, &pem);

    gnutls_x509_crt_t certificate;
    must(gnutls_x509_crt_init(&certificate));
    must(gnutls_x509_crt_set_version(certificate, 3));
    must(gnutls_x509_crt_set_serial(certificate, "\1", 1));
    must(gnutls_x509_crt_set_dn(certificate, "CN=localhost", NULL));
    must(gnutls_x509_crt_set_activation_time(certificate, time(NULL) - 60));
    must(gnutls_x509_crt_set_expiration_time(certificate, time(NULL) + 24 * 3600));
    must(gnutls_x509_crt_set_key(certificate, key));
    must(gnutls_x509_crt_sign2(certificate, certificate, key, GNUTLS_DIG_SHA256, 0));
    must(gnutls_x509_crt_export2(certificate, GNUTLS_X509_FMT_PEM, &pem));
    save(certificate_path, &pem);
}

static ssize_t like_a_socket(ssize_t result)
{
    if (result == GNUTLS_E_AGAIN) {
        errno = EAGAIN;
        return -1;
    }
    must((int)result);
    return result;
}

static void prepare(const char *certificate_path)
{
    must(gnutls_certificate_allocate_credentials(&trust));
    must(gnutls_certificate_set_x509_trust_file(trust, certificate_path, GNUTLS_X509_FMT_PEM));
    must(gnutls_priority_init(&priority, PRIORITIES, NULL));
}

struct tls *tls_begin(int fd, const char *certificate_path, bool resumes)
{
    if (!trust)
        prepare(certificate_path);

    struct tls *tls = allocate(sizeof *tls);
    tls->resumes = resumes;
    tls->has_offered = resumes && last_session.data;
    must(gnutls_init(&tls->session, GNUTLS_CLIENT | GNUTLS_NO_SIGNAL | GNUTLS_KEY_SHARE_TOP));
    must(gnutls_priority_set(tls->session, priority));
    must(gnutls_credentials_set(tls->session, GNUTLS_CRD_CERTIFICATE, trust));
    if (tls->has_offered)
        must(gnutls_session_set_data(tls->session, last_session.data, last_session.size));
    gnutls_session_set_verify_cert(tls->session, "localhost", 0);
    gnutls_handshake_set_timeout(tls->session, 0);
    gnutls_transport_set_int(tls->session, fd);

    fcntl(fd, F_SETFL, O_NONBLOCK);
    tls->is_established = like_a_socket(gnutls_handshake(tls->session)) == 0;
    fcntl(fd, F_SETFL, 0);
    return tls;
}

void tls_finish(struct tls *tls)
{
    if (!tls->is_established)
        must(gnutls_handshake(tls->session));
    if (tls->has_offered && !gnutls_session_is_resumed(tls->session))
        unavailable("does not resume sessions");
}

void tls_close(struct tls *tls)
{
    if (tls->resumes && gnutls_session_get_flags(tls->session) & GNUTLS_SFLAGS_SESSION_TICKET) {
        gnutls_free(last_session.data);
        must(gnutls_session_get_data2(tls->session, &last_session));
    }
    gnutls_deinit(tls->session);
    free(tls);
}

ssize_t tls_send(struct tls *tls, const void *data, size_t size)
{
    return like_a_socket(gnutls_record_send(tls->session, data, size));
}

ssize_t tls_receive(struct tls *tls, void *data, size_t size)
{
    return like_a_socket(gnutls_record_recv(tls->session, data, size));
}
