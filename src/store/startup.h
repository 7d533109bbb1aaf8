/* What the steps of a start share. Each is false if it has logged why there can be no start. */
#pragma once

#include "parts.h"
#include "reader.h"
#include "replay.h"

#define SALVAGE_ADVICE "; start once with --salvage to keep all that is intact"

struct entry {
    struct file_name name;
    bool is_damaged;
};

/* Entries of one kind. */
struct entries {
    struct entry *first, *end;
};

struct startup {
    struct store *store;
    struct replay replay;

    /* What is in the directory, by kind and then by number. */
    struct entry *entries;
    size_t entry_count, entry_capacity;
    bool has_state;

    struct position synced; /* how far the log must reach */
    bool is_state_lost, salvages;
    bool may_have_lost_ids; /* some that were shown may be in no record */
};

/* survey.c: nothing in the directory is changed. */

/* Lists the directory and reads the state. */
bool survey_directory(struct startup *startup);
/* FILE_LOG includes those that have been set aside. */
struct entries survey_entries(const struct startup *startup, enum file_kind kind);

/* A sum over the binlog files that setting them aside does not change. An old server always adds
 * a file when it starts. */
uint64_t survey_binlogs(const struct startup *startup);
/* The number of the file that the log must start with, or 0 if any will do. */
uint64_t survey_first_file(const struct startup *startup);

/* chain.c: the log is a chain of files, each of which starts by giving the length of the last. */

/* Whether the chain reaches as far as was synced. It logs nothing. */
bool chain_is_whole(struct startup *startup);
/* Replays the chain up to its first break, which must not be in what was synced. */
bool chain_replay(struct startup *startup);
/* Wipes what follows the break in the last file, so that it can never join the chain again. */
bool chain_trim(struct startup *startup);
/* Whether a file starts as it should, and if so how long it says that the one before it is. */
bool chain_read_start(struct store *store, struct file_name name, uint64_t *previous_length);

/* salvage.c */

/* Replays every intact record, and marks the files that have others. */
bool salvage_replay(struct startup *startup);
/* Renames the marked files. */
bool salvage_set_aside(struct startup *startup);

/* binlog.c: the files of beanstalkd 1.5 to 1.13. */

bool binlog_replay(struct startup *startup);
bool binlog_set_aside(struct startup *startup);
