/* What tls.c gives to the handshake of a client. */
#pragma once

#include "net/tls.h"
#include "tls_thread.h"

#include <gnutls/gnutls.h>

struct tls_credentials;

/* Gives a session the current certificate, the protocol versions, the key for tickets and the check
 * of client certificates. The result keeps these alive across reloads, and is to be released when
 * the session ends. NULL if memory ran out. */
struct tls_credentials *tls_configure_session(struct tls *tls, gnutls_session_t session);
void tls_release(struct tls_credentials *credentials);

/* Whether the client's certificate, if one is required, is still valid. GnuTLS does not check that
 * when it resumes a session. This may be called on the thread. */
bool tls_may_resume(const struct tls *tls, gnutls_session_t session);

struct tls_thread *tls_thread_of(const struct tls *tls);
