/* Makes job bodies and remembers which id got which, so that every delivery can be checked.
 * A body is its serial number in eight letters, then text that depends on the number. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct ledger {
    size_t body_size;
    uint32_t last_serial;
    /* The server keeps nothing, so only the form of its replies can be right. */
    bool canned;
    char *text;
    /* By job id. */
    uint32_t *serials;
};

/* `body_size` is at least 8. */
struct ledger ledger_create(size_t body_size, bool canned);

/* Writes the body with the next serial number, which has no line ends in it. Returns its end. */
char *ledger_write_body(struct ledger *ledger, char *out);

/* Each of these fails the trial if the reply contradicts an earlier one. They may come in any
 * order, because a worker's reply can be read before the producer's. */
void ledger_inserted(struct ledger *ledger, uint64_t id, uint32_t serial);
void ledger_reserved(struct ledger *ledger, uint64_t id, const char *body, size_t size);
