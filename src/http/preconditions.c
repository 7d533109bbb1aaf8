#include "preconditions.h"

#include "json_api.h"
#include "receipts.h"

static bool check_run(struct exchange *exchange)
{
    struct text run = exchange_parameter(exchange, "run");

    if (!run.data || text_equals(run, text_of(exchange->http->service->facts.id)))
        return true;
    /* A browser or a proxy sends a request again if its connection is cut, so the server that it
     * was meant for may have run it. */
    return exchange_refuse(exchange, MHD_HTTP_PRECONDITION_FAILED,
                           exchange->is_post
                               ? "The server has restarted, or another has taken over. This "
                                 "may have been done before that: look before you try again."
                               : "The server has restarted, or another has taken over.");
}

static bool check_action(struct exchange *exchange)
{
    uint64_t action = 0;

    if (!api_read_number(exchange, "action", &action))
        return false;
    if (action == 0 || !exchange->is_post || receipt_open(exchange, action))
        return true;
    return exchange_refuse(exchange, MHD_HTTP_CONFLICT,
                           "This action was sent before, or withdrawn.");
}

static bool check_count(struct exchange *exchange)
{
    struct text name = TEXT("");
    enum job_state state = JOB_STATE_COUNT;
    uint64_t most = UINT64_MAX;

    if (!api_read_number(exchange, "at-most", &most))
        return false;
    if (most == UINT64_MAX)
        return true;
    if (!api_read_name(exchange, "in", &name) || !api_read_state(exchange, "state", &state))
        return false;
    if (name.length == 0)
        return exchange_refuse(exchange, MHD_HTTP_BAD_REQUEST,
                               "The parameter 'in' must name a tube.");

    const struct tube *tube = tube_find(exchange_engine(exchange), name);
    if (!tube)
        return true;
    const uint64_t *counts = tube->counts.in_state;
    uint64_t count =
        state < JOB_STATE_COUNT ? counts[state] : tube_job_count(tube) - counts[JOB_RESERVED];
    if (count <= most)
        return true;
    return exchange_refuse(exchange, MHD_HTTP_PRECONDITION_FAILED,
                           "More jobs have come since they were counted, so nothing was done.");
}

bool preconditions_hold(struct exchange *exchange)
{
    return check_run(exchange) && check_action(exchange) && check_count(exchange);
}
