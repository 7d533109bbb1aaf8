/* Which file holds the record that each job, tube and key depends on, and how much of the log is
 * still needed. It does no I/O. */
#pragma once

#include "base/buffer.h"
#include "file_name.h"
#include "frame.h"
#include "record.h"
#include "state.h"

/* Ids from `first` to `last`, some of which may be of jobs that are gone or elsewhere. */
struct id_run {
    uint64_t first, last;
};

struct log_file {
    struct log_file *next; /* the next newer one, or the next spare */
    struct file_name name;
    uint64_t size;   /* how much is allocated */
    uint64_t length; /* how much is used */

    uint64_t job_count;
    uint64_t excess;         /* see ledger_note_copy */
    struct id_run run;       /* the latest, or all zero; it and `runs` cover every job here */
    struct buffer runs;      /* of struct id_run */
    struct list tubes, keys; /* of journal slots */
    struct position dead_at; /* what must be synced before it may go */
};

struct ledger {
    struct memory *memory;
    struct radix by_number;
    /* The files before `first_live` hold nothing that is needed. */
    struct log_file *oldest, *first_live, *current;
    uint64_t used;    /* bytes of records from `first_live` on */
    uint64_t longest; /* the most of those that one file has */
    uint64_t live;    /* about how many bytes all that is needed would take, if written afresh */
    uint64_t debt;    /* the most bytes that deleting every job can take */
};

/* NULL if memory ran out. */
struct log_file *log_file_new(struct memory *memory, struct file_name name, uint64_t size);
void log_file_free(struct memory *memory, struct log_file *file);

/* Takes over a file that has the next number, as the current one. False if memory ran out. */
bool ledger_add_file(struct ledger *ledger, struct log_file *file);
/* The same for a file that is only known by name. */
bool ledger_open_file(struct ledger *ledger, struct file_name name, uint64_t size);
/* Hands over the oldest file. */
struct log_file *ledger_take_oldest(struct ledger *ledger);
void ledger_free(struct ledger *ledger);

/* Moves `first_live` past the files that have emptied. */
void ledger_bury_files(struct ledger *ledger);

static inline struct position ledger_end(const struct ledger *ledger)
{
    return (struct position){ledger->current->name.number, ledger->current->length};
}

static inline void ledger_extend(struct ledger *ledger, uint64_t bytes)
{
    ledger->current->length += bytes;
    ledger->used += bytes;
    ledger->longest = max(ledger->longest, ledger->current->length);
}

/* The bytes of a job's record that vary from job to job. */
static inline uint64_t job_text_size(const struct job *job)
{
    const struct key *key = job_key(job);
    return job->size + job->tube->name_length + (key ? key->name_length : 0U);
}

/* About the size of its framed record. */
static inline uint64_t job_weight(const struct job *job)
{
    return FRAME_HEADER + 20 + job_text_size(job);
}

/* The most bytes that deleting the job can take, wherever it is by then. */
static inline uint64_t job_debt(const struct job *job)
{
    const struct key *key = job_key(job);
    if (key && key->memory_span > 0)
        return FRAME_HEADER + RECORD_KEY_BASE + NAME_MAX_LENGTH + key->name_length;
    return FRAME_HEADER + RECORD_DELETE_MAX;
}

/* An `add` says that the current file has the thing's record. */

void ledger_add_job(struct ledger *ledger, struct job *job);
void ledger_remove_job(struct ledger *ledger, const struct job *job);
/* Says how large a job's record really was when it was written again. Without this, jobs with long
 * histories would seem to be partly dead however often they were copied. */
void ledger_note_copy(struct ledger *ledger, const struct job *job, uint64_t bytes);
/* The job has changed tubes since it was added. */
void ledger_move_job(struct ledger *ledger, const struct job *job, size_t old_name_length);

/* These take a tube or a key whether or not it has been added. */
void ledger_add_tube(struct ledger *ledger, struct tube *tube);
void ledger_remove_tube(struct ledger *ledger, struct tube *tube);
void ledger_add_key(struct ledger *ledger, struct key *key);
void ledger_remove_key(struct ledger *ledger, struct key *key);

/* A job whose record is in the file, which must have one. Calls are quick if each job is then
 * removed. Returns NULL, to be called again, once it has used up `budget` on other files' jobs. */
struct job *ledger_find_job(struct log_file *file, const struct engine *engine, int *budget);
