/* Turns lines of standard input into jobs, pipelined and in bounded memory, and keeps account of
 * which lines did not go in.
 *
 * A bad line is reported and passed over. A refusal that the following lines would meet too, such
 * as a full or draining server, ends the reading. So does a signal to stop, which takes effect only
 * after the account has been given. */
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

    /* A tube that is `unique` answers a copy with the id of the job that it has. */
    bool refuses_copies;
    uint64_t highest_id;

    uint64_t queued, loaded, failures;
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

/* What to do with that line. A reserved job goes in as ready. */
void loader_put(struct loader *loader, const struct job *job);
void loader_pause(struct loader *loader, const char *tube, nanos duration);
void loader_reject(struct loader *loader, const char *why);

/* Waits for the last replies, reports what went wrong and, after `verb`, how many jobs went in, and
 * frees the loader. Returns the exit status. */
int loader_finish(struct loader *loader, const struct ctl *ctl, const char *verb);
