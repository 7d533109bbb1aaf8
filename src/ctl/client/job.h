/* A job as the tool sees it, and the commands that describe or make one. */
#pragma once

#include "client.h"

enum { DEFAULT_PRIORITY = 1024, DEFAULT_TTR = 60 };

/* The optional fields of a job: its history and its tags. The order is that of a dump and of
 * import-job. */
enum detail {
    DETAIL_RESERVES,
    DETAIL_TIMEOUTS,
    DETAIL_RELEASES,
    DETAIL_BURIES,
    DETAIL_KICKS,
    DETAIL_ATTEMPTS,
    DETAIL_CRASHES,
    DETAIL_ORIGIN,
    DETAIL_CAUSE,
    DETAIL_FAILED_AGO,
    DETAIL_FAILED_BY,
    DETAIL_NOTE,
    /* A put takes these too. */
    DETAIL_KEY,
    DETAIL_KEY_LASTS,
    DETAIL_CONCURRENCY_KEY,
    DETAIL_CONCURRENCY_LIMIT,
    DETAIL_GROUP,
    DETAIL_AFTER,
    DETAIL_COUNT,
};

extern const struct detail_spec {
    struct text name; /* in the server's YAML and in a dump */
    const char *tag;  /* what precedes the value in a command; ":" continues the tag before */
    enum { TYPE_COUNT, TYPE_SECONDS, TYPE_NAME, TYPE_WORD, TYPE_BYTES } type;
} detail_specs[DETAIL_COUNT];

/* DETAIL_COUNT if there is none of this name. */
enum detail detail_find(struct text name);

/* Whether the text is valid for a detail of TYPE_NAME or TYPE_WORD. */
bool detail_accepts(enum detail detail, struct text text);

enum { NOTE_MAX = 4096 };

struct job {
    uint64_t id, age;
    enum state state;
    uint32_t priority, ttr;
    nanos delay; /* the time that is left */
    struct text body;
    char tube[NAME_MAX_LENGTH + 1];

    unsigned has; /* a bit for each detail that is set */
    union {
        uint64_t number; /* a count, or nanoseconds */
        struct text text;
    } details[DETAIL_COUNT];
};

static inline bool job_has(const struct job *job, enum detail detail)
{
    return job->has >> detail & 1;
}

/* Zero clears the detail. */
static inline void job_set_number(struct job *job, enum detail detail, uint64_t number)
{
    job->details[detail].number = number;
    job->has = (job->has & ~(1U << detail)) | (unsigned)(number > 0) << detail;
}

/* Borrows the text. */
static inline void job_set_text(struct job *job, enum detail detail, struct text text)
{
    job->details[detail].text = text;
    job->has |= 1U << detail;
}

/* From an entry of a listing. Leaves the body empty. The details borrow from the YAML, and the note
 * is still escaped. */
void job_from_listing(struct job *job, struct text yaml);
/* From stats-job, which rounds the delay down: this adds a second, so that it is never early. */
void job_from_stats(struct job *job, struct text yaml);

/* Asks for a job's entry in a listing or, on a 1.x server, for its stats. The second function reads
 * the answer: false if the job is gone. It ends the program on a failure. */
void job_queue_lookup(struct client *client, uint64_t id);
bool job_read_lookup(struct client *client, uint64_t id, struct text *yaml);

/* Whether the job was certainly put less than `period` before it was described. */
static inline bool job_is_younger(const struct job *job, nanos period)
{
    return job->age < period / SECOND;
}

/* Why this server cannot take the job's tags, or NULL. It must then not be sent the job, since a
 * 1.x server runs the body of a put that it cannot read as commands. */
const char *job_unsupported(const struct client *client, const struct job *job);

/* Queues a put into the used tube, with the job's tags but not its history. */
void job_queue_put(struct client *client, const struct job *job);
/* Queues an import-job, which keeps the history and a buried state too. */
void job_queue_import(struct client *client, const struct job *job);

/* From the reply to either: the state of the job that already had the key, in capitals, or "". */
static inline struct text job_existing_state(const struct reply *inserted)
{
    struct text rest = inserted->line;

    text_take_word(&rest);
    text_take_word(&rest);
    return rest;
}

#define UNIQUE_DUPLICATE "the tube is unique, and a job with the same body is waiting"
#define BAD_JOB_HINT "would groups wait for each other in a cycle?"

/* Finds an id that is at least that of every existing job, and below that of every later one. Not
 * for a 1.x server. Ends the program on a failure. */
uint64_t job_highest_id(struct client *client);
