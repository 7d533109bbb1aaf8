/* The steps of a start. It first reads, changing nothing, and then writes. It can be cut short at
 * any point.
 *
 * Usually the segments that were read go on as the log. A first start, an import and a salvage make
 * a draft instead: new segments, numbered above all others, to which the store appends all that was
 * read. They become the log when the manifest that names them is saved.
 *
 * A directory of format 1 needs no step of its own. Its frames are read where they lie, until
 * compaction has replaced them. The manifest is saved as format 2 before any other write, and from
 * then on release 2.0 refuses the directory.
 *
 * Each step is false if it has logged why there can be no start. */
#pragma once

#include "scan.h"
#include "spares.h"

struct startup {
    struct directory *directory;
    struct segments *segments;
    struct spares *spares;
    struct manifest_file *manifest_file;
    bool may_salvage;

    struct scan scan;
    bool salvages;
    uint64_t last_number; /* of any segment that there has been */
    uint64_t next_id;     /* no lower id may be issued */
};

/* Fills in `scan` and `last_number`. */
bool startup_scan(struct startup *startup);
/* Leaves the list of segments empty if there is to be a draft. */
bool startup_read(struct startup *startup, struct log_consumer *consumer);
/* Makes the directory ready for appending, and finishes `next_id`. */
bool startup_prepare(struct startup *startup);
/* Saves the run's first manifest, once the segments are synced. Fills in its phase. */
bool startup_commit(struct startup *startup, struct manifest *manifest);

/* Removes a draft that could not be finished, and the spares. That leaves the room for another try,
 * or for going back to the old server. */
void startup_discard_draft(struct startup *startup);

/* Saves the manifest on this thread, giving up spares if the file system needs their room. A stop
 * uses it too. */
bool startup_save_manifest(struct startup *startup, const struct manifest *manifest);
