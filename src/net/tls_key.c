#include "net/tls_key.h"

#include "base/log.h"

#include <gnutls/gnutls.h>
#include <stdlib.h>

/* With forward secrecy, and with no other way to authenticate. Left to itself, GnuTLS would
 * choose ChaCha20 for a shared key, which takes many times as long as AES. */
static const char priorities[] = "NORMAL:-VERS-ALL:+VERS-TLS1.3:-KX-ALL:+ECDHE-PSK:-GROUP-ALL:"
                                 "+GROUP-X25519:+GROUP-SECP256R1:-CIPHER-ALL:+AES-128-GCM";

/* The number is the version of the frames in link.h. */
static const char identity[] = "beanstalkd-link-1";

enum { MAX_HANDSHAKE_SIZE = 4096 };

struct tls_key {
    gnutls_priority_t priority;
    gnutls_psk_client_credentials_t as_client;
    gnutls_psk_server_credentials_t as_server;
    size_t length;
    unsigned char secret[];
};

static int find_secret(gnutls_session_t session, const char *name, gnutls_datum_t *secret)
{
    const struct tls_key *key = gnutls_session_get_ptr(session);

    if (strcmp(name, identity) != 0 || !(secret->data = gnutls_malloc(key->length)))
        return -1;
    memcpy(secret->data, key->secret, key->length);
    secret->size = (unsigned)key->length;
    return 0;
}

/* Returns GnuTLS's error. */
static int set_up(struct tls_key *key, struct text secret)
{
    gnutls_datum_t datum = {memcpy(key->secret, secret.data, secret.length),
                            (unsigned)secret.length};

    key->length = secret.length;
    int error = gnutls_priority_init(&key->priority, priorities, NULL);
    if (error >= 0)
        error = gnutls_psk_allocate_server_credentials(&key->as_server);
    if (error >= 0)
        error = gnutls_psk_allocate_client_credentials(&key->as_client);
    if (error < 0)
        return error;
    gnutls_psk_set_server_credentials_function(key->as_server, find_secret);
    return gnutls_psk_set_client_credentials(key->as_client, identity, &datum, GNUTLS_PSK_KEY_RAW);
}

struct tls_key *tls_key_new(struct text secret)
{
    struct tls_key *key = calloc(1, sizeof *key + secret.length);
    int error = key ? set_up(key, secret) : GNUTLS_E_MEMORY_ERROR;

    if (error >= 0)
        return key;
    log_line("cannot start TLS between the servers: %s", gnutls_strerror(error));
    tls_key_free(key);
    return NULL;
}

void tls_key_free(struct tls_key *key)
{
    if (!key)
        return;
    if (key->as_client)
        gnutls_psk_free_client_credentials(key->as_client);
    if (key->as_server)
        gnutls_psk_free_server_credentials(key->as_server);
    if (key->priority)
        gnutls_priority_deinit(key->priority);
    explicit_bzero(key->secret, key->length);
    free(key);
}

bool tls_key_configure_session(struct tls_key *key, void *session, bool is_client)
{
    gnutls_session_set_ptr(session, key);
    gnutls_handshake_set_max_packet_length(session, MAX_HANDSHAKE_SIZE);
    return gnutls_priority_set(session, key->priority) >= 0 &&
           gnutls_credentials_set(session, GNUTLS_CRD_PSK,
                                  is_client ? (void *)key->as_client : key->as_server) >= 0;
}
