/* A checkpoint saves the manifest and then retires dead segments, on an I/O thread. The order
 * matters: a segment may only go once the manifest no longer counts on it.
 *
 * There is one when a segment can go, when half of the ids that the manifest permits are used, when
 * the wall clock has been stepped, and within a second of the log being synced. */
#pragma once

#include "manifest.h"
#include "spares.h"

/* Ids that the manifest permits ahead of use, and so the most that a power cut skips. */
enum { ID_LEASE = 1 << 20 };

/* It can be run again after it has failed, and goes on where it left off. */
struct checkpoint_request {
    struct manifest_file file; /* a copy, which the checkpointer takes back */
    bool saves;
    struct manifest manifest;
    /* Chains of dead segments. One that cannot be renamed into a spare is removed after all. */
    struct segment *to_reuse, *to_remove;
    struct file_name spare_name; /* the next to give; the salts count up from there */

    /* The outcome. */
    struct segment *reused, *removed;
    struct fault fault;
};

struct checkpointer {
    struct directory *directory;
    struct segments *segments;
    struct spares *spares; /* where reused segments go */

    struct manifest_file file;
    struct manifest saved;
    nanos started_at; /* of the last save */
    struct stall stall;

    struct io_thread *thread;
    struct checkpoint_request request;
};

/* When the manifest needs saving, given what it would say now. NEVER, or possibly at once. */
nanos checkpointer_next_turn(const struct checkpointer *checkpointer,
                             const struct manifest *wanted);

/* Starts a checkpoint if one is due. Segments that were dead by `durable` go. They become spares
 * until that has made up for `shortfall` bytes. */
void checkpointer_start(struct checkpointer *checkpointer, struct manifest wanted,
                        struct position durable, uint64_t shortfall, nanos now);
void checkpointer_collect(struct checkpointer *checkpointer, bool wait, nanos now);

/* Frees what a request that failed still holds, and closes the file. */
void checkpointer_free(struct checkpointer *checkpointer);
