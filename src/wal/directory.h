/* The log's directory as the loop's thread sees it: what every part needs to name a file, to
 * allocate memory and to report a failure. */
#pragma once

#include "base/clock.h"
#include "base/memory.h"
#include "disk.h"
#include "file_name.h"

struct directory {
    struct disk *disk;
    const char *path;
    struct memory *memory;
    uint64_t seed, salts_drawn;
    bool has_failed;  /* the log cannot be trusted with more */
    bool needs_space; /* a stalled request waits for a spare to be given up */
};

/* What went wrong on an I/O thread, for the loop's thread to report. */
struct fault {
    int error;
    const char *action;
    struct file_name_text file;
};

/* False, and does nothing, if `error` is 0. */
bool fault_set(struct fault *fault, int error, const char *action, const char *file);

/* Each logs why the log has failed, unless it already has, and returns false. */
bool directory_fail(struct directory *directory, const struct fault *fault);
bool directory_fail_for_memory(struct directory *directory);
/* True if `error` is 0; otherwise fails the log. */
bool directory_check(struct directory *directory, int error, const char *action, const char *file);

/* On a copy-on-write file system, a write can find no room although its file was allocated. Nothing
 * is lost by that, so the request stalls: it is run again until it works. */
struct stall {
    nanos retry_at; /* 0 unless it is stalled */
};

/* Takes the outcome of a request that can be run again. True if it succeeded; otherwise it has
 * stalled, or failed the log. */
bool directory_handle_outcome(struct directory *directory, const struct fault *fault,
                              struct stall *stall, nanos now);

bool directory_rename(struct directory *directory, struct file_name from, struct file_name to);
bool directory_sync(struct directory *directory);

/* A random number that it has not given before. */
uint64_t directory_draw_salt(struct directory *directory);
