/* What a restart may bring back. It listens between the engine and the store, and keeps each
 * version of each job and item. After a crash, each must be in the last version that was
 * promised, or in a later one, and all must be as they were at one moment. */
#pragma once

#include "sim/machine.h"

/* How far a change got, from weakest to strongest. */
enum promise {
    PROMISE_NONE,
    PROMISE_ACKNOWLEDGED,
    PROMISE_SYNCED,
};

struct model {
    struct journal journal;
    struct machine *machine;
    struct version *versions;
    size_t count, capacity;
    size_t shown, acknowledged, synced; /* how many of the versions are */
    uint64_t highest_shown_id;
    uint64_t first_own_id; /* the jobs before it were not put by a machine */

    bool may_drop; /* the disk has run short, so what no client asked for may go unrecorded */
    char complaint[256];
};

/* Takes what a machine has just restored as promised, and starts to listen. */
void model_attach(struct model *model, struct machine *machine);
void model_free(struct model *model);

/* Notes what the store has let the server acknowledge. */
void model_observe(struct model *model);
/* Notes the engine as it is, to catch a change that it never told of. */
void model_record_all(struct model *model);

/* Whether a machine that has just started has kept the promises of this strength and above. With
 * PROMISE_NONE, only ids and bodies are checked. Otherwise `complaint` says what is wrong. */
bool model_check(struct model *model, struct machine *machine, enum promise promise);
