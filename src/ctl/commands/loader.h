/* Turns lines of standard input into jobs, pipelined and in bounded memory, and reports
 * which lines did not go in.
 *
 * A bad line is reported and passed over. A refusal that the following lines would meet too, such
 * as a full or draining server, ends the reading. So does a signal to stop, which takes effect only
 * after the report. */
#pragma once

#include "../client/job.h"
#include "../display/progress.h"
#include "../util/lines.h"
#include "commands.h"

struct loader {
    struct client *client;
    struct lines lines;
    struct progress progress;
    char tube[NAME_MAX_LENGTH + 1]; /* that the last queued command uses */
    struct buffer pending;          /* what each reply still to come is for */
    size_t in_flight;               /* how many of those are from the batch before this one */
    bool wrong_tube;                /* the last `use` was refused */
    bool stopped;

    bool importing; /* for restore: jobs keep their history, and one that is dropped is a failure */
    bool prints_ids; /* prints the `id` that each job came with, once it has gone in */
    /* A `unique` tube answers a duplicate with the id of an earlier job, which is at most this. */
    uint64_t highest_id;

    json_t *unanswered_groups; /* as keys: those with a member whose reply may be still to come */
    bool has_refused_line;

    uint64_t queued, loaded, duplicates, failures;
    struct {
        uint64_t first, last;
        const char *why;
    } refused; /* a run of lines, not yet reported */
};

/* `ctl` is connected. A line may have up to `line_limit` bytes. */
struct loader loader_new(struct ctl *ctl, size_t line_limit);

/* The next line that is not empty, valid until the next call. False at the end, by when every job
 * so far has been answered for. */
bool loader_next_line(struct loader *loader, struct text *line);

/* The things that can be done with that line. A reserved job is put as ready. */
void loader_put(struct loader *loader, const struct job *job);
void loader_pause(struct loader *loader, const char *tube, nanos duration);
void loader_remember_key(struct loader *loader, const char *tube, const char *key, nanos duration);
void loader_reject(struct loader *loader, const char *why);

/* Reports a failure that is not about a job, for any line. */
void loader_report(struct loader *loader, uint64_t line, const char *what, const char *why);

/* Reads all outstanding replies, after which the client is free for other commands. */
void loader_sync(struct loader *loader);

/* Waits for the last replies, reports what went wrong and, after `verb`, how many jobs went in, and
 * frees the loader. Returns the exit status. */
int loader_finish(struct loader *loader, const struct ctl *ctl, const char *verb);
