/* What became of the dashboard's latest actions, for a page that got no reply to one.
 *
 * The page gives each action a random number. The first request with that number opens a receipt
 * and any later one is refused, so a browser or proxy that sends a request again does no harm.
 * Asking for a receipt that does not exist opens it as withdrawn: the action has not run, and will
 * be refused if it still arrives. So the answer "not done" stays true. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

struct exchange;

enum { RECEIPTS_KEPT = 256, RECEIPT_REPLY_SIZE = 256 };

enum receipt_state {
    RECEIPT_ARRIVING, /* its body is incomplete, so it has not run */
    RECEIPT_RUNNING,
    RECEIPT_ANSWERED,
    RECEIPT_WITHDRAWN,
    RECEIPT_UNKNOWN, /* it may have run: its connection ended first, or the receipt is gone */
};

struct receipt {
    uint64_t action;
    enum receipt_state state;
    unsigned status;
    bool is_duplicate; /* it was a put, and added nothing */
    char reply[RECEIPT_REPLY_SIZE];
};

/* A ring. All zero is empty. */
struct receipts {
    uint64_t count; /* ever opened */
    struct receipt ring[RECEIPTS_KEPT];
};

/* False if the action has been seen before. */
bool receipt_open(struct exchange *exchange, uint64_t action);

/* These two do nothing for an exchange without a receipt. */

/* Notes that the request has arrived whole, and the start of its reply if there is one yet. */
void receipt_update(const struct exchange *exchange);
/* For when the exchange ends. */
void receipt_close(const struct exchange *exchange);
