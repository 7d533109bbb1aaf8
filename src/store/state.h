/* The file `state`, which says what the log files must hold. Only by it can damage be told from a
 * tail that was never synced. */
#pragma once

#include "disk.h"

#define STATE_NAME "state"

enum { FORMAT_VERSION = 1 };

struct position {
    uint64_t file, offset;
};

static inline bool position_before(struct position a, struct position b)
{
    return a.file < b.file || (a.file == b.file && a.offset < b.offset);
}

/* Stored by number. */
enum state_phase {
    PHASE_NEW,      /* there is no log yet: any log files are from a start that was cut short */
    PHASE_IMPORTED, /* the log has all that is in the binlogs, which are yet to be set aside */
    PHASE_OPEN,
};

struct state {
    enum state_phase phase;
    uint64_t run;           /* differs for each start */
    uint64_t oldest_file;   /* those before it are no part of the log */
    struct position synced; /* all zero if nothing is promised */
    uint64_t next_id;       /* the least that it can be */
    uint64_t id_limit;      /* no id from here on has been shown */
    uint64_t binlogs;       /* in PHASE_IMPORTED: see survey_binlogs */
};

/* Written after every sync of the log, and not synced itself. If the state promises nothing, it is
 * written after every write instead, and holds only while `cache_id` does. */
struct state_note {
    uint64_t run;
    struct position synced;
    uint64_t cache_id; /* while it stays the same, no write has been lost */
};

/* What a state file turned out to hold. */
struct state_reading {
    int intact_copies;      /* of two; `state` is one of them */
    uint32_t other_version; /* 0 unless a copy claims a version that is not ours */
    struct state state;
    struct state_note note; /* all zero unless it is intact, and of the same run */
};

/* Each returns 0 or an errno value. */

int state_read(struct disk *disk, int file, struct state_reading *reading);
/* Makes the file in one step, in place of any other, and opens it. */
int state_create(struct disk *disk, const struct state *state, int *file);
/* Once this returns the new state is durable. Until then a crash leaves the old one or the new. */
int state_save(struct disk *disk, int file, const struct state *state);
int state_write_note(struct disk *disk, int file, const struct state_note *note);
