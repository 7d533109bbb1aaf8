#include "receipts.h"

#include "dashboard_state.h"
#include "json_api.h"
#include "routes.h"

static struct receipt *find_receipt(const struct exchange *exchange, uint64_t action)
{
    struct receipt *ring = dashboard_of(exchange)->receipts.ring;

    for (int i = 0; action != 0 && i < RECEIPTS_KEPT; i++) {
        if (ring[i].action == action)
            return &ring[i];
    }
    return NULL;
}

static struct receipt *add_receipt(const struct exchange *exchange, uint64_t action,
                                   enum receipt_state state)
{
    struct receipts *receipts = &dashboard_of(exchange)->receipts;
    struct receipt *receipt = &receipts->ring[receipts->count++ % RECEIPTS_KEPT];

    *receipt = (struct receipt){.action = action, .state = state};
    return receipt;
}

bool receipt_open(struct exchange *exchange, uint64_t action)
{
    if (find_receipt(exchange, action))
        return false;
    add_receipt(exchange, action, exchange->body_size > 0 ? RECEIPT_ARRIVING : RECEIPT_RUNNING);
    exchange->action = action;
    return true;
}

void receipt_update(const struct exchange *exchange)
{
    struct receipt *receipt = find_receipt(exchange, exchange->action);
    struct text reply = buffer_text(&exchange->text);

    if (!receipt)
        return;
    receipt->state = reply.length > 0 ? RECEIPT_ANSWERED : RECEIPT_RUNNING;
    receipt->status = exchange->status;
    receipt->is_duplicate = exchange->duplicate != NULL;
    memcpy(receipt->reply, reply.data, min(reply.length, RECEIPT_REPLY_SIZE - 1));
}

void receipt_close(const struct exchange *exchange)
{
    struct receipt *receipt = find_receipt(exchange, exchange->action);

    if (receipt && receipt->state == RECEIPT_ARRIVING)
        receipt->state = RECEIPT_WITHDRAWN;
    else if (receipt && receipt->state == RECEIPT_RUNNING)
        receipt->state = RECEIPT_UNKNOWN;
}

/* `of` is the action. `since` is the count of receipts, as the page knew it before it acted: it
 * tells an action that never came from one that has been forgotten. */
void serve_receipt(struct exchange *exchange)
{
    static const char *const names[] = {
        [RECEIPT_ARRIVING] = "pending",  [RECEIPT_RUNNING] = "pending",
        [RECEIPT_ANSWERED] = "answered", [RECEIPT_WITHDRAWN] = "withdrawn",
        [RECEIPT_UNKNOWN] = "unknown",
    };
    uint64_t action = 0, since = 0;

    if (!exchange->is_post) {
        exchange_answer(exchange, MHD_HTTP_BAD_REQUEST, "This withdraws, so it needs POST.");
        return;
    }
    if (!api_read_number(exchange, "of", &action) || !api_read_number(exchange, "since", &since))
        return;
    const struct receipt *receipt = find_receipt(exchange, action);
    if (!receipt) {
        bool is_certain = dashboard_of(exchange)->receipts.count - since <= RECEIPTS_KEPT;
        receipt = add_receipt(exchange, action, is_certain ? RECEIPT_WITHDRAWN : RECEIPT_UNKNOWN);
    }
    exchange->content_type = "application/json";
    /* clang-format off */
    api_add_line(exchange, json_pack("{ss si ss sb}",
        "state", names[receipt->state],
        "status", receipt->status,
        "reply", receipt->reply,
        "isDuplicate", receipt->is_duplicate));
    /* clang-format on */
}
