#include "call.h"

/* A parked exchange is looked at in every turn anyway. */
static void ignore_wake(struct session *session)
{
}

static void describe(const struct session *session, char address[SESSION_ADDRESS_SIZE])
{
    memcpy(address, container_of(session, struct call, session)->address, SESSION_ADDRESS_SIZE);
}

bool call_open(struct call *call, struct exchange *exchange)
{
    static const struct session_host host = {
        .wake = ignore_wake, .describe = describe, .is_http = true};
    /* A GET runs as an observer, so that it can change nothing. */
    enum role role = exchange->is_post ? exchange->role : ROLE_OBSERVER;

    if (!session_open(&call->session, exchange->http->service, &host, role)) {
        exchange->text.failed = true;
        return false;
    }
    exchange_peer(exchange, call->address);
    return true;
}

void call_feed(struct call *call, struct text input)
{
    bool has_more_to_do;
    session_feed(&call->session, input, false, &has_more_to_do);
}

bool call_awaits_reply(struct call *call)
{
    return call->session.output ? call_output(call).length == 0
                                : session_awaits_engine(&call->session);
}

struct text call_output(struct call *call)
{
    struct iovec vector = {0};
    if (call->session.output)
        output_peek(call->session.output, &vector, 1);
    return (struct text){vector.iov_base, vector.iov_len};
}
