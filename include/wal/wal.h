/* The log in a directory of files. See doc/storage.md and doc/formats.md. */
#pragma once

#include "base/memory.h"
#include "wal/log.h"

struct wal_config {
    const char *directory;
    nanos sync_interval; /* 0 to sync before a batch is committed, or NEVER */
    uint64_t segment_size;
    bool salvage;
    bool spins; /* it may keep the loop awake while it waits for a fast disk */

    struct memory *memory;
    uint64_t seed; /* random */

    /* The wall clock minus the engine's, modulo 2^64. */
    nanos (*wall_offset)(void *context);
    /* Called from an I/O thread when there is something to collect. */
    void (*wake)(void *context);
    void *context;
};

/* Makes the directory if need be, and locks it. Logs the cause and returns NULL on failure. */
struct log *wal_open(const struct wal_config *config);
