/* Loads the access rules, the tokens and the TLS certificate, and reloads them on SIGHUP. */
#pragma once

#include "net/access.h"
#include "net/tls.h"
#include "options.h"

struct security {
    struct access *access;
    struct tls *tls; /* NULL without a certificate */
};

/* Logs the cause of a failure. Either way, security_free follows. */
bool security_load(struct security *security, const struct options *options);
/* Gets ready for handshakes and reloads. Logs the cause of a failure. */
bool security_start(struct security *security, struct ev_loop *loop);
void security_free(struct security *security);

/* False if the certificate has expired or is not valid yet, which a start allows but a reload does
 * not. security_load has logged it. */
bool security_is_current(const struct security *security);

/* Reads the tokens and the certificate again, each whatever becomes of the other, and logs how it
 * went. */
void security_reload(struct security *security);
