/* The first step of a start: lists the directory and reads the manifest. It changes nothing. */
#pragma once

#include "directory.h"
#include "manifest.h"

struct entry {
    struct file_name name;
    bool is_damaged; /* found so by salvage */
};

/* Entries of one kind. */
struct entries {
    struct entry *first, *end;
};

struct scan {
    /* What is in the directory, by kind and then by number. */
    struct entry *entries;
    size_t entry_count, entry_capacity;

    bool has_manifest;     /* there is such a file */
    bool is_manifest_lost; /* there should be an intact one, and is not */
    struct manifest manifest;
    struct position synced; /* how far the log must reach */
    bool may_have_lost_ids; /* some that were shown may be in no batch */
};

/* Opens the manifest's file, if there is one. False if it has logged why there can be no start.
 * The scan starts as zeros, and must be freed either way. */
bool scan_directory(struct scan *scan, struct directory *directory, struct manifest_file *file,
                    bool may_salvage);
void scan_free(struct scan *scan);

/* FILE_SEGMENT includes those that have been set aside. */
struct entries scan_entries(const struct scan *scan, enum file_kind kind);

/* A sum over the binlog files that setting them aside does not change. An old server always adds
 * a file when it starts. */
uint64_t scan_sum_binlogs(const struct scan *scan);
/* The number of the segment that the log must start with, or 0 if any will do. */
uint64_t scan_first_segment(const struct scan *scan);

/* A number that stays the same for as long as no unsynced write can have been lost, or 0. Mounts
 * also change whenever a container is restarted, so they should count only for a server that shows
 * ids before they are synced. */
uint64_t scan_cache_id(struct disk *disk, bool with_mount);
