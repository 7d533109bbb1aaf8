/* The manifest says what the segments must hold. Only by it can damage be told from a tail that was
 * never synced. Its file is called `state`, where every release looks for the format's version.
 *
 * The file has two copies, which are overwritten and synced one after the other, so a save needs no
 * room and a crash leaves one intact. A third slot, the watermark, is written far more often and
 * never synced: it narrows down the end of the log after a mere kill. */
#pragma once

#include "disk.h"
#include "segments.h"

#define MANIFEST_NAME "state"

enum { FORMAT_VERSION = 2 };

/* Stored by number. */
enum manifest_phase {
    MANIFEST_NEW,      /* there is no log yet: any segments are from a start that was cut short */
    MANIFEST_IMPORTED, /* the log has all that is in the binlogs, which are yet to be set aside */
    MANIFEST_OPEN,
};

struct manifest {
    enum manifest_phase phase;
    uint64_t run;            /* differs for each start */
    uint64_t oldest_segment; /* those before it are no part of the log */
    struct position synced;  /* all zero if nothing is promised */
    uint64_t next_id;        /* no lower id may be issued */
    uint64_t id_limit;       /* no id from here on has been shown */
    uint64_t binlogs;        /* in MANIFEST_IMPORTED: see scan_sum_binlogs */
    nanos clock_skew;        /* the wall clock minus the log's, modulo 2^64 */
    nanos saved_at;          /* on the log's clock */
};

static inline bool manifest_is_of_clean_stop(const struct manifest *manifest)
{
    return manifest->next_id == manifest->id_limit;
}

/* How far the log is known to reach. It is written after every sync of the log. Under -F it is
 * written after every write instead, and holds only while `cache_id` stays the same. */
struct watermark {
    uint64_t run;
    struct position reached;
    uint64_t cache_id; /* while it stays the same, no write has been lost */
};

struct manifest_file {
    struct disk *disk;
    int descriptor;
    int first_copy; /* the one to overwrite first, since the other is known to be intact */
};

/* What the file turned out to hold. */
struct manifest_reading {
    int intact_copies;      /* of two; `manifest` is one of them */
    uint32_t later_version; /* 0 unless a copy claims a version after ours */
    struct manifest manifest;
    struct watermark watermark; /* all zero unless it is intact, and of the same run */
};

/* Each returns 0 or an errno value. */

/* Reads the open file, in this format or an earlier one. */
int manifest_read(struct manifest_file *file, struct manifest_reading *reading);
/* Makes what was read durable. It must succeed before the first save. */
int manifest_sync(struct manifest_file *file);
/* Makes the file in one step, in place of any other, and opens it. */
int manifest_create(struct manifest_file *file, const struct manifest *manifest);
/* Once this succeeds the manifest is durable. Until then a crash leaves the old one or the new. */
int manifest_save(struct manifest_file *file, const struct manifest *manifest);

/* A watermark that is to be written, for a request to an I/O thread. */
struct watermark_request {
    struct disk *disk;
    int descriptor;
    struct watermark value;
};

/* If this fails, the manifest that is saved next makes up for it. It does nothing while a start has
 * no run yet, since the last run's watermark still counts. */
void manifest_write_watermark(const struct watermark_request *request);
/* A failed sync can lose as much as a power cut, so this has the next start treat it as one. */
void manifest_clear_watermark(const struct watermark_request *request);
