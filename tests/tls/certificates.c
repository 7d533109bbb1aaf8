#include "tls/certificates.h"

#include "support/scope.h"

#include <fcntl.h>
#include <gnutls/crypto.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

#define MUST(call) ck_assert_int_ge(call, 0)

enum { DAY = 24 * 60 * 60 };

static void finish(void *thing)
{
    struct test_certificate *made = thing;
    gnutls_x509_crt_deinit(made->certificate);
    gnutls_x509_privkey_deinit(made->key);
}

static const char *save(const char *directory, const char *name, gnutls_datum_t pem)
{
    const char *path = test_format("%s/%s", directory, name);
    int fd = open(path, O_WRONLY | O_CREAT | O_CLOEXEC, 0600);

    ck_assert_int_eq(write(fd, pem.data, pem.size), pem.size);
    close(fd);
    gnutls_free(pem.data);
    return path;
}

static void set_identity(gnutls_x509_crt_t certificate, int days)
{
    uint32_t serial;

    MUST(gnutls_rnd(GNUTLS_RND_NONCE, &serial, sizeof serial));
    const char *name = test_format("test %08x", serial);
    MUST(gnutls_x509_crt_set_version(certificate, 3));
    MUST(gnutls_x509_crt_set_serial(certificate, name, strlen(name)));
    MUST(gnutls_x509_crt_set_dn(certificate, test_format("CN=%s", name), NULL));
    MUST(gnutls_x509_crt_set_activation_time(certificate, time(NULL) - 365 * DAY));
    MUST(gnutls_x509_crt_set_expiration_time(certificate, time(NULL) + (time_t)days * DAY));
}

static void set_purpose(gnutls_x509_crt_t certificate, enum certificate_kind kind)
{
    bool is_authority = kind == CERTIFICATE_AUTHORITY;

    MUST(gnutls_x509_crt_set_basic_constraints(certificate, is_authority, -1));
    MUST(gnutls_x509_crt_set_key_usage(certificate, is_authority ? GNUTLS_KEY_KEY_CERT_SIGN
                                                                 : GNUTLS_KEY_DIGITAL_SIGNATURE));
    if (kind == CERTIFICATE_CLIENT)
        MUST(gnutls_x509_crt_set_key_purpose_oid(certificate, GNUTLS_KP_TLS_WWW_CLIENT, false));
    if (kind == CERTIFICATE_SERVER) {
        MUST(gnutls_x509_crt_set_key_purpose_oid(certificate, GNUTLS_KP_TLS_WWW_SERVER, false));
        MUST(gnutls_x509_crt_set_subject_alt_name(certificate, GNUTLS_SAN_DNSNAME, "localhost",
                                                  strlen("localhost"), GNUTLS_FSAN_APPEND));
        MUST(gnutls_x509_crt_set_subject_alt_name(certificate, GNUTLS_SAN_IPADDRESS, "\177\0\0\1",
                                                  4, GNUTLS_FSAN_APPEND));
    }
}

struct test_certificate *test_certificate(enum certificate_kind kind,
                                          const struct test_certificate *issuer, int days)
{
    struct test_certificate *made = test_keep(calloc(1, sizeof *made));
    const char *directory = test_directory();
    gnutls_datum_t pem;

    MUST(gnutls_x509_crt_init(&made->certificate));
    MUST(gnutls_x509_privkey_init(&made->key));
    test_defer(finish, made);
    MUST(gnutls_x509_privkey_generate(made->key, GNUTLS_PK_ECDSA,
                                      GNUTLS_CURVE_TO_BITS(GNUTLS_ECC_CURVE_SECP256R1), 0));
    MUST(gnutls_x509_crt_set_key(made->certificate, made->key));
    set_identity(made->certificate, days);
    set_purpose(made->certificate, kind);
    issuer = issuer ? issuer : made;
    MUST(gnutls_x509_crt_sign2(made->certificate, issuer->certificate, issuer->key,
                               GNUTLS_DIG_SHA256, 0));

    MUST(gnutls_x509_crt_export2(made->certificate, GNUTLS_X509_FMT_PEM, &pem));
    made->file = save(directory, "certificate.pem", pem);
    MUST(gnutls_x509_privkey_export2(made->key, GNUTLS_X509_FMT_PEM, &pem));
    made->key_file = save(directory, "key.pem", pem);
    return made;
}

const char *test_certificate_flags(const struct test_certificate *certificate)
{
    return test_format("--tls-cert %s --tls-key %s", certificate->file, certificate->key_file);
}
