/* Certificates that last as long as one test. A test program that uses these links
 * $(TLS_TEST_SUPPORT) and GnuTLS. */
#pragma once

#include <gnutls/x509.h>

struct test_certificate {
    const char *file, *key_file; /* PEM */
    gnutls_x509_crt_t certificate;
    gnutls_x509_privkey_t key;
};

enum certificate_kind {
    CERTIFICATE_AUTHORITY,
    CERTIFICATE_SERVER, /* for localhost and 127.0.0.1 */
    CERTIFICATE_CLIENT,
};

/* `issuer` is NULL for one that signs itself. It expires in `days`, which may be negative. */
struct test_certificate *test_certificate(enum certificate_kind kind,
                                          const struct test_certificate *issuer, int days);

/* "--tls-cert ... --tls-key ..." */
const char *test_certificate_flags(const struct test_certificate *certificate);
