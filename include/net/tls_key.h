/* The secret that the servers of one queue share, by which they know each other (TLS-PSK). */
#pragma once

#include "base/text.h"

struct tls_key;

/* Copies the secret. NULL, having logged the cause, on failure. */
struct tls_key *tls_key_new(struct text secret);
/* Takes NULL too. */
void tls_key_free(struct tls_key *key);

/* Prepares a gnutls_session_t for either end of a link. False if memory ran out. */
bool tls_key_configure_session(struct tls_key *key, void *session, bool is_client);
