/* The world that the store runs in under test: a directory in memory that remembers what has not
 * been synced, and threads that run when they are told to. One seed decides everything. */
#pragma once

#include "../../../src/wal/disk.h"
#include "base/clock.h"
#include "support/rng.h"

enum { SIM_NAME_SIZE = 64 };

struct sim_bytes {
    char *data;
    size_t size;
};

struct sim_file {
    struct sim_file *next;
    char name[SIM_NAME_SIZE]; /* empty once removed */
    struct sim_bytes cached, durable;
    struct sim_change *changes; /* since its last sync, oldest first */
    /* The other names that it has had since the directory's last sync. */
    char (*old_names)[SIM_NAME_SIZE];
    size_t old_name_count;
    int descriptor, open_count;
    uint64_t bad_offset; /* if not 0, a read that covers this byte fails */
};

/* Syncs that a test can take out, to see that it then fails. */
enum sim_sync { SYNC_LOG = 1, SYNC_MANIFEST = 2, SYNC_DIRECTORY = 4 };

struct sim {
    struct rng rng;
    struct sim_file *files;
    int last_descriptor;
    uint64_t boot_id, mount_id, capacity, size_limit;
    bool has_quota; /* the capacity is one that the file system's figures do not show */
    /* Overwriting, syncing and renaming need free room too. */
    bool is_copy_on_write;

    uint64_t operations; /* that change the disk */
    uint64_t stop_at;    /* the operation that the process dies in, or 0 */
    bool is_stopped;     /* nothing more reaches the disk */
    uint32_t error_odds; /* one operation in this many fails; 0 for none */
    bool has_failed_sync;
    uint64_t log_syncs;
    unsigned skipped_syncs;

    /* Called before each operation that a thread makes, to let the rest of the process go on. */
    void (*meanwhile)(void *context);
    void *context;
    struct io_thread *threads;
    bool is_on_thread;
    nanos yield_time; /* for how long other processes keep the processor, once they have it */

    char said[16384]; /* the lines logged */
};

extern struct sim sim;

/* Starts again with an empty, boundless disk that never fails. */
void sim_reset(uint64_t seed);

/* The machine's, or only the disk's. Each write and name that was not synced is kept, lost or torn.
 */
void sim_cut_power(void);

uint64_t sim_bytes_used(void);
/* The first file, in order of name, whose name starts so; NULL if there is none. */
struct sim_file *sim_find(const char *prefix);
int sim_count(const char *prefix);
/* These change the disk itself, as damage or another program would. */
struct sim_file *sim_add_file(const char *name, const void *bytes, size_t size);
/* Adds the files of a real directory. */
void sim_add_directory(const char *path);
void sim_set_bytes(struct sim_file *file, size_t offset, const void *bytes, size_t count);
void sim_flip(struct sim_file *file, size_t offset);
/* Changes if any name or content does. */
uint64_t sim_fingerprint(void);

/* Whether a thread has a request that it has yet to run. */
bool sim_has_request(void);
/* Runs the request of one thread that has one. False if none has. */
bool sim_run_thread(void);
