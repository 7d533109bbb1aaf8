/* The store's parts. The loop's thread owns all of this, except for a task that a helper has.
 *
 *   journal.c     turns the engine's changes into records
 *   space.c       keeps room allocated for them
 *   supplier.c    allocates that ahead of need
 *   writer.c      queues records, and writes them
 *   syncer.c      syncs them
 *   compaction.c  writes again what is still needed of the oldest file
 *   keeper.c      saves the state, and retires files
 *   recovery.c    starts all that, from what survey.c, replay.c and binlog.c read */
#pragma once

#include "helper.h"
#include "ledger.h"
#include "store/store.h"

/* Ids that the state permits ahead of use, and so the most that a power cut skips. */
enum { ID_LEASE = 1 << 20 };

/* The most that a framed record takes, without a body. */
enum { SMALL_BOUND = FRAME_HEADER + RECORD_MAX };

/* What went wrong in a task, for the loop's thread to report. */
struct fault {
    int error;
    const char *action;
    struct file_name_text file;
};

/* False if `error` is 0. */
bool fault_set(struct fault *fault, int error, const char *action, const char *file);

struct space {
    struct log_file *spares; /* largest first */
    uint64_t spare_room;
    uint64_t size_limit;
    bool limit_is_fresh; /* it has been looked up in this turn */
    bool is_full;        /* no whole file has been allocated since not even a small one could be */
    bool is_refusing;    /* the last put was refused */
    nanos failed_at;     /* when allocating last failed, or 0 if room has been freed since */
    uint64_t failed_size;
};

/* A sync of all that has been written up to `end`. */
struct sync {
    const struct log_file *first;
    struct position end;
    bool with_directory;
    nanos duration;
    struct fault fault;
};

struct syncer {
    struct helper *helper;
    struct sync task;
    struct position synced;
    nanos due; /* NEVER if all that is written is synced, or being synced */
};

struct writer {
    struct helper *helper;
    struct list queued, idle; /* of chunks */
    struct chunk *filling;    /* the last one queued, if it may take more */
    struct file_name spare;   /* what the current file is called until its first write */
    uint64_t previous_length; /* where to cut the file before it, or 0 */
    uint64_t backlog;         /* the memory that records not yet written hold */
    int idle_count, busy_count;
    struct position written;
    bool is_gathering; /* it has put off a sync until the next turn */
    nanos gathers_until;
    uint64_t appended_last_turn;
    nanos retry_at; /* 0 unless a write has found no room */

    struct {
        struct list chunks;
        int file; /* open between tasks */
        struct file_name file_name;
        struct position end;
        uint64_t appended, next_id;
        nanos started;
        bool syncs;
        struct fault fault;
    } task;
};

struct chore {
    bool saves;
    struct state state;
    struct log_file *retired; /* a chain; those of size 0 are removed, and the rest become spares */
    struct file_name new_name; /* of the first such spare; from there the salts count up */
    struct fault fault;
};

struct keeper {
    struct helper *helper;
    struct chore task;
    nanos saved_at;
};

struct supplier {
    struct helper *helper;
    struct {
        struct log_file *spare;
        bool fills;
        int error;
    } task;
};

struct compaction {
    uint64_t owed; /* bytes to rewrite, to keep up with what clients have added */
    uint64_t seen; /* `bytes_appended` after the last slice */
    bool has_more; /* and could go on at once */
};

struct store {
    struct journal journal;
    struct engine *engine;
    struct store_config config;
    struct disk *disk;
    nanos wall_offset;
    uint64_t run, cache_id; /* see state.h */
    uint64_t salts_drawn, bytes_appended;
    bool failed;
    bool names_tubes; /* a move has gone unrecorded, so a status can no longer omit its tube */

    int state_file;
    struct state state; /* as last saved */

    struct ledger ledger;
    struct space space;
    struct writer writer;
    struct syncer syncer;
    struct keeper keeper;
    struct supplier supplier;
    struct compaction compaction;
};

/* store.c */

/* Each logs why the store has failed, and returns false. */
bool store_fail(struct store *store, const struct fault *fault);
bool store_fail_for_memory(struct store *store);
/* True if `error` is 0; otherwise fails the store. */
bool store_check(struct store *store, int error, const char *action, const char *file);
uint64_t store_draw_salt(struct store *store);

/* journal.c */

void journal_init(struct journal *journal);
/* Each writes a whole record into the current file, and notes that in the ledger. */
void journal_write_job(struct store *store, struct job *job);
void journal_write_tube(struct store *store, struct tube *tube);
void journal_write_key(struct store *store, struct key *key, nanos deadline);

static inline uint64_t job_record_bound(const struct job *job)
{
    return FRAME_HEADER + RECORD_JOB_BASE + job_text_size(job);
}

/* space.c */

/* Who asks for room. Each must leave enough for those after it. */
enum claim { CLAIM_PUT, CLAIM_REQUEST, CLAIM_OPTIONAL, CLAIM_COMPACTION, CLAIM_DELETE };

/* Whether `bytes` may be appended. If the spares fall short, it allocates one there and then. */
bool space_claim(struct store *store, enum claim claim, uint64_t bytes);
/* The same, if they are to go into a new file. */
bool space_claim_new_file(struct store *store, enum claim claim, uint64_t bytes);
/* How much room there is beyond what should be kept ready; negative if there is too little. */
int64_t space_surplus(const struct store *store);
/* Whether puts are within half a file of needing a new spare. */
bool space_is_running_out(const struct store *store);
/* On a full disk, removes enough spares for one with room for `bytes` to be allocated. */
void space_release_for(struct store *store, uint64_t bytes);
/* The size of an ordinary file. */
uint64_t space_file_size(const struct store *store);

/* A spare that is not on disk yet. NULL if memory ran out. */
struct log_file *space_plan_spare(struct store *store, uint64_t size);
/* Creates it, settling for a size down to `least`. It leaves nothing on failure. For any thread. */
int space_allocate(struct disk *disk, struct log_file *spare, uint64_t least);
/* Takes over a spare, with the result of space_allocate. */
void space_add_allocated(struct store *store, struct log_file *spare, int error);
void space_add_spare(struct store *store, struct log_file *spare);
/* The largest spare, if it has room for `bytes` of records. */
struct log_file *space_take_spare(struct store *store, uint64_t bytes);

/* The least that a file is given. */
enum { FILE_SIZE_MIN = 4096 };

/* supplier.c */

/* Writes zeros over a spare, if that will make syncs quicker. For any thread. */
void supplier_fill(const struct store *store, const struct log_file *spare);
void supplier_collect(struct store *store, bool wait);
void supplier_start(struct store *store);
nanos supplier_next_turn(const struct store *store);
/* Whether clients should wait for it, lest the loop have to allocate. */
bool supplier_is_behind(const struct store *store);

/* writer.c */

void writer_init(struct writer *writer);
void writer_free(struct store *store);

/* Goes on in a new file with this number and room for `bytes`. False if there is no such spare. */
bool writer_begin_file(struct store *store, uint64_t number, uint64_t bytes);

/* Whether the next append is sure of its memory, within a limit. */
bool writer_secure_memory(struct store *store);
/* A place for a record of up to `bound` framed bytes, or NULL if the store has failed. */
char *writer_reserve(struct store *store, uint64_t bound);
/* Takes the end of the record, or of all but the body of `job`, which may be NULL. */
void writer_commit(struct store *store, char *end, struct job *job);

void writer_collect(struct store *store, bool wait);
/* Whether it waits for a helper: its own, or another. */
bool writer_is_held(const struct store *store);
void writer_start(struct store *store);
/* Writes all that is queued, waiting for it. False if the store has failed. */
bool writer_flush(struct store *store);

/* syncer.c */

/* Says that records have been written which were made at `made`. */
void syncer_note_write(struct store *store, nanos made);
/* Whether what has been written so far should not wait any longer. */
bool syncer_is_due(const struct store *store);
/* Notes in the state file how far the log has got. NULL is for a failed sync, which can lose as
 * much as a power cut and must pass for one at the next start. For any thread. */
void syncer_write_note(const struct store *store, const struct position *reached);
/* The three steps of a sync. The second is for any thread. */
void syncer_plan(struct store *store, struct position end);
void syncer_run(void *data);
void syncer_finish(struct store *store);

void syncer_collect(struct store *store, bool wait);
void syncer_start(struct store *store);
/* Syncs all that has been written, on this thread. False if the store has failed. */
bool syncer_flush(struct store *store);

/* compaction.c */

/* How many more bytes of dead records it would let be. */
uint64_t compaction_headroom(const struct store *store);
void compaction_step(struct store *store);
/* Rewrites all that the files before the current one hold. False if the store has failed. */
bool compaction_rewrite_all(struct store *store);

/* keeper.c */

void keeper_collect(struct store *store, bool wait);
void keeper_start(struct store *store);
nanos keeper_next_turn(const struct store *store);
/* The state as it should now be saved. */
struct state keeper_state(const struct store *store);
/* Saves a state on this thread. False if the store has failed. */
bool keeper_save(struct store *store, struct state state);

/* recovery.c */

bool recovery_run(struct store *store);
