/* The command that each step sends, and the reply that it must get. */
#pragma once

#include "ledger.h"
#include "plan.h"
#include "support/rng.h"
#include "wire.h"

/* What a crew's connections have in common. */
struct script {
    struct plan plan;
    struct ledger *ledger;
    struct rng rng;
    unsigned next_tube, next_tag;
};

/* The commands that one connection has in flight. */
struct batch {
    enum step step;
    unsigned size, answered;
    uint32_t first_serial;
    unsigned tube;
    bool has_preamble; /* the line before the next reply proper has been read */
    /* Of the jobs reserved by an earlier step; room for the plan's depth. */
    uint64_t *ids;
};

void steps_write(struct script *script, struct batch *batch, struct bytes *out);
/* Consumes and counts the complete replies in `in`. A wrong one fails the trial. */
void steps_check(struct script *script, struct batch *batch, struct bytes *in);
