#include "tls_handshake.h"

#include "base/number.h"

#include <errno.h>
#include <stdlib.h>

static ssize_t pull(void *owner, void *to, size_t size)
{
    return tls_pull(&((struct tls_step *)owner)->input, to, size);
}

static ssize_t push(void *owner, const void *bytes, size_t size)
{
    struct tls_step *step = owner;
    char *output = realloc(step->output, step->output_length + size);

    if (!output)
        return -1;
    memcpy(output + step->output_length, bytes, size);
    step->output = output;
    step->output_length += size;
    return (ssize_t)size;
}

static const char *explain(gnutls_session_t session, int error)
{
    if (error == GNUTLS_E_NO_CERTIFICATE_FOUND || error == GNUTLS_E_CERTIFICATE_REQUIRED)
        return "the client sent no certificate";
    if (error == GNUTLS_E_UNEXPECTED_PACKET_LENGTH || error == GNUTLS_E_RECORD_OVERFLOW ||
        error == GNUTLS_E_UNEXPECTED_PACKET)
        return "the client does not speak TLS";
    if (error == GNUTLS_E_FATAL_ALERT_RECEIVED && gnutls_alert_get_name(gnutls_alert_get(session)))
        return gnutls_alert_get_name(gnutls_alert_get(session));
    if (error != GNUTLS_E_CERTIFICATE_VERIFICATION_ERROR)
        return gnutls_strerror(error);

    unsigned status = gnutls_session_get_verify_cert_status(session);
    if (status & GNUTLS_CERT_SIGNER_NOT_FOUND)
        return "the client's certificate is not from a trusted authority";
    if (status & (GNUTLS_CERT_EXPIRED | GNUTLS_CERT_NOT_ACTIVATED))
        return "the client's certificate has expired, or is not valid yet";
    if (status & GNUTLS_CERT_PURPOSE_MISMATCH)
        return "the client's certificate is not meant for a TLS client";
    return "the client's certificate is not valid";
}

static void run(struct tls_task *task)
{
    struct tls_step *step = container_of(task, struct tls_step, task);
    gnutls_session_t session = step->session;
    int result;

    gnutls_transport_set_ptr(session, step);
    gnutls_transport_set_pull_function(session, pull);
    gnutls_transport_set_push_function(session, push);
    /* It also returns after a warning, with input to spare. */
    do
        result = gnutls_handshake(session);
    while (result < 0 && !gnutls_error_is_fatal(result) && step->input.length > 0);

    if (gnutls_error_is_fatal(result)) {
        gnutls_alert_send_appropriate(session, result);
        step->failure = explain(session, result);
    } else if (result == GNUTLS_E_SUCCESS && step->tls && gnutls_session_is_resumed(session) &&
               !tls_may_resume(step->tls, session)) {
        gnutls_alert_send(session, GNUTLS_AL_FATAL, GNUTLS_A_CERTIFICATE_EXPIRED);
        step->failure = "the client's certificate has expired since its session began";
    } else {
        step->is_last = result == GNUTLS_E_SUCCESS;
    }
    /* By itself GnuTLS would make two, and keep the client waiting for them. */
    if (step->is_last && step->tls && gnutls_protocol_get_version(session) == GNUTLS_TLS1_3)
        gnutls_session_ticket_send(session, 1, 0);
}

struct tls_step *tls_step_new(gnutls_session_t session, const struct tls *tls, struct text input)
{
    struct tls_step *step = malloc(sizeof *step + input.length);

    if (step) {
        *step = (struct tls_step){.task.run = run, .session = session, .tls = tls};
        step->input = (struct text){memcpy(step->bytes, input.data, input.length), input.length};
    }
    return step;
}

void tls_step_free(struct tls_step *step)
{
    if (step)
        free(step->output);
    free(step);
}

ssize_t tls_pull(struct text *input, void *to, size_t size)
{
    if (input->length == 0) {
        errno = EAGAIN;
        return -1;
    }
    size = min(size, input->length);
    memcpy(to, input->data, size);
    *input = text_after(*input, size);
    return (ssize_t)size;
}
