/* Sessions are resumed by tickets, which clients keep, so they take no memory here. A ticket is
 * good only under the key that it was made with, which is replaced at each reload and every hour.
 */
#include "tls_session.h"

#include "base/clock.h"
#include "base/log.h"
#include "net/text_file.h"

#include <errno.h>
#include <gnutls/x509.h>
#include <stdlib.h>
#include <time.h>

/* TLS 1.2 and later, with forward secrecy and authenticated ciphers only, the cheapest first.
 * Finite-field groups are left out: one of 8192 bits would hold up other handshakes for long. */
static const char priorities[] =
    "NORMAL:-VERS-TLS1.0:-VERS-TLS1.1:-RSA:-DHE-RSA:%SERVER_PRECEDENCE:"
    "-GROUP-ALL:+GROUP-X25519:+GROUP-SECP256R1:+GROUP-SECP384R1:+GROUP-X448:+GROUP-SECP521R1:"
    "-CIPHER-ALL:+AES-128-GCM:+AES-256-GCM:+CHACHA20-POLY1305";

/* Room for a client's chain of certificates, and the most that an unknown peer can make us hold. */
enum { MAX_HANDSHAKE_SIZE = 32 * 1024 };

/* Whoever gets hold of the ticket key can decrypt the TLS 1.2 sessions that were made under it. */
enum { TICKET_KEY_SECONDS = 60 * 60 };

static const gnutls_typed_vdata_st client_purpose = {GNUTLS_DT_KEY_PURPOSE_OID,
                                                     (unsigned char *)GNUTLS_KP_TLS_WWW_CLIENT, 0};

struct tls_credentials {
    gnutls_certificate_credentials_t certificates;
    size_t users;
};

struct tls {
    struct tls_files files;
    gnutls_priority_t priority;
    struct tls_credentials *current;
    bool is_out_of_date;
    struct tls_thread *thread;
    gnutls_datum_t ticket_key; /* empty until a handshake needs it */
    nanos ticket_key_expires;
};

struct reload {
    struct tls_task task;
    struct tls *tls;
    struct tls_credentials *loaded; /* NULL if a file is bad */
};

static bool read_pem(struct text_file *file, const char *path)
{
    return text_file_read(file, path,
                          "PEM is needed, and this is DER, PKCS#12 or UTF-16; convert it with "
                          "'openssl x509', 'openssl pkey' or 'openssl pkcs12 -nodes'");
}

static gnutls_datum_t datum_of(const struct text_file *file)
{
    return (gnutls_datum_t){(unsigned char *)file->text.data, (unsigned)file->text.length};
}

static int count_of(const struct text_file *file, const char *part)
{
    const char *at = file->text.data, *end = at + file->text.length;
    int count = 0;
    for (; (at = memmem(at, (size_t)(end - at), part, strlen(part))); at++)
        count++;
    return count;
}

/* Names the usual mistakes, which GnuTLS reports as errors of Base64 or ASN.1. */
static bool has_pem(const struct text_file *file, const char *path, const char *label)
{
    if (count_of(file, label) == 0)
        log_line("%s holds no PEM block named %s", path, label);
    else if (count_of(file, "-----BEGIN") != count_of(file, "-----END"))
        log_line("%s is cut short: a PEM block has no end", path);
    else
        return true;
    return false;
}

static bool load_key_pair(gnutls_certificate_credentials_t to, const struct tls_files *files)
{
    struct text_file chain, key = {0};

    bool ok = read_pem(&chain, files->certificate) && read_pem(&key, files->key) &&
              has_pem(&chain, files->certificate, "CERTIFICATE") &&
              has_pem(&key, files->key, "PRIVATE KEY");
    if (ok) {
        gnutls_datum_t chain_pem = datum_of(&chain), key_pem = datum_of(&key);
        int error =
            gnutls_certificate_set_x509_key_mem(to, &chain_pem, &key_pem, GNUTLS_X509_FMT_PEM);
        ok = error >= 0;
        if (!ok)
            log_line("cannot use the certificate %s with the key %s: %s", files->certificate,
                     files->key,
                     error == GNUTLS_E_DECRYPTION_FAILED ? "the key has a passphrase"
                                                         : gnutls_strerror(error));
    }
    text_file_free(&chain);
    text_file_free(&key);
    return ok;
}

static bool load_client_ca(gnutls_certificate_credentials_t to, const char *path)
{
    struct text_file file;
    if (!read_pem(&file, path))
        return false;

    bool ok = has_pem(&file, path, "CERTIFICATE");
    if (ok) {
        gnutls_datum_t pem = datum_of(&file);
        int count = gnutls_certificate_set_x509_trust_mem(to, &pem, GNUTLS_X509_FMT_PEM);
        ok = count > 0;
        if (!ok)
            log_line("cannot use %s: %s", path,
                     gnutls_strerror(count < 0 ? count : GNUTLS_E_NO_CERTIFICATE_FOUND));
    }
    text_file_free(&file);
    return ok;
}

static struct tls_credentials *load(const struct tls_files *files)
{
    struct tls_credentials *credentials = calloc(1, sizeof *credentials);
    if (!credentials || gnutls_certificate_allocate_credentials(&credentials->certificates) < 0) {
        log_line("cannot load %s: out of memory", files->certificate);
        free(credentials);
        return NULL;
    }
    credentials->users = 1;
    if (load_key_pair(credentials->certificates, files) &&
        (!files->client_ca || load_client_ca(credentials->certificates, files->client_ca)))
        return credentials;
    tls_release(credentials);
    return NULL;
}

/* Logs a certificate that has expired or is not valid yet. */
static bool is_out_of_date(const struct tls_credentials *credentials, const char *path)
{
    gnutls_x509_crt_t certificate;
    gnutls_datum_t der;
    const char *error = NULL;

    if (gnutls_x509_crt_init(&certificate) < 0)
        return false;
    if (gnutls_certificate_get_crt_raw(credentials->certificates, 0, 0, &der) == 0 &&
        gnutls_x509_crt_import(certificate, &der, GNUTLS_X509_FMT_DER) == 0) {
        if (gnutls_x509_crt_get_expiration_time(certificate) < time(NULL))
            error = "has expired";
        else if (gnutls_x509_crt_get_activation_time(certificate) > time(NULL))
            error = "is not valid yet";
    }
    gnutls_x509_crt_deinit(certificate);
    if (error)
        log_line("the certificate %s %s, so clients will refuse it", path, error);
    return error;
}

struct tls *tls_new(struct tls_files files)
{
    struct tls *tls = calloc(1, sizeof *tls);
    int error =
        tls ? gnutls_priority_init(&tls->priority, priorities, NULL) : GNUTLS_E_MEMORY_ERROR;
    if (error < 0) {
        log_line("cannot start TLS: %s", gnutls_strerror(error));
        free(tls);
        return NULL;
    }
    tls->files = files;
    tls->current = load(&files);
    if (!tls->current) {
        tls_free(tls);
        return NULL;
    }
    /* This does not stop the start, which would keep the other listeners down too. */
    tls->is_out_of_date = is_out_of_date(tls->current, files.certificate);
    return tls;
}

bool tls_start(struct tls *tls, struct ev_loop *loop)
{
    tls->thread = tls_thread_start(loop);
    if (!tls->thread)
        log_line("cannot start a thread for TLS: %s", strerror(errno));
    return tls->thread;
}

struct tls_thread *tls_thread_of(const struct tls *tls)
{
    return tls->thread;
}

static void forget_ticket_key(struct tls *tls)
{
    if (tls->ticket_key.data)
        explicit_bzero(tls->ticket_key.data, tls->ticket_key.size);
    gnutls_free(tls->ticket_key.data);
    tls->ticket_key = (gnutls_datum_t){0};
}

void tls_free(struct tls *tls)
{
    if (tls->thread)
        tls_thread_stop(tls->thread);
    forget_ticket_key(tls);
    if (tls->current)
        tls_release(tls->current);
    gnutls_priority_deinit(tls->priority);
    free(tls);
}

bool tls_is_current(const struct tls *tls)
{
    return !tls->is_out_of_date;
}

static void run_reload(struct tls_task *task)
{
    struct reload *reload = container_of(task, struct reload, task);
    const struct tls_files *files = &reload->tls->files;
    struct tls_credentials *loaded = load(files);

    if (loaded && is_out_of_date(loaded, files->certificate))
        tls_release(loaded);
    else
        reload->loaded = loaded;
}

static void finish_reload(struct tls_task *task)
{
    struct reload *reload = container_of(task, struct reload, task);
    struct tls *tls = reload->tls;

    if (reload->loaded) {
        tls_release(tls->current);
        tls->current = reload->loaded;
        forget_ticket_key(tls);
    }
    log_line(reload->loaded ? "reloaded the certificate" : "kept the old certificate");
    free(reload);
}

/* On the thread, since the check that the key fits the certificate makes a signature. */
void tls_reload(struct tls *tls)
{
    struct reload *reload = malloc(sizeof *reload);
    if (!reload) {
        log_line("kept the old certificate: out of memory");
        return;
    }
    *reload = (struct reload){.task = {.run = run_reload, .finish = finish_reload}, .tls = tls};
    tls_thread_submit(tls->thread, &reload->task, true);
}

static bool enable_tickets(struct tls *tls, gnutls_session_t session)
{
    nanos now = clock_now();

    if (!tls->ticket_key.data || now >= tls->ticket_key_expires) {
        forget_ticket_key(tls);
        if (gnutls_session_ticket_key_generate(&tls->ticket_key) < 0)
            return false;
        tls->ticket_key_expires = now + TICKET_KEY_SECONDS * SECOND;
    }
    gnutls_db_set_cache_expiration(session, TICKET_KEY_SECONDS);
    return gnutls_session_ticket_enable_server(session, &tls->ticket_key) >= 0;
}

struct tls_credentials *tls_configure_session(struct tls *tls, gnutls_session_t session)
{
    if (gnutls_priority_set(session, tls->priority) < 0 || !enable_tickets(tls, session) ||
        gnutls_credentials_set(session, GNUTLS_CRD_CERTIFICATE, tls->current->certificates) < 0)
        return NULL;
    gnutls_handshake_set_max_packet_length(session, MAX_HANDSHAKE_SIZE);
    if (tls->files.client_ca) {
        gnutls_certificate_server_set_request(session, GNUTLS_CERT_REQUIRE);
        gnutls_session_set_verify_cert2(session, (gnutls_typed_vdata_st *)&client_purpose, 1, 0);
    }
    tls->current->users++;
    return tls->current;
}

bool tls_may_resume(const struct tls *tls, gnutls_session_t session)
{
    gnutls_typed_vdata_st purpose = client_purpose;
    unsigned problems;

    return !tls->files.client_ca ||
           (gnutls_certificate_verify_peers(session, &purpose, 1, &problems) >= 0 && problems == 0);
}

void tls_release(struct tls_credentials *credentials)
{
    if (--credentials->users > 0)
        return;
    gnutls_certificate_free_credentials(credentials->certificates);
    free(credentials);
}
