/* Turns lines of standard input into jobs, pipelined and in bounded memory, and keeps account of
 * which lines did not go in.
 *
 * A bad line is reported and passed over. A refusal that the following lines would meet too, such
 * as a full or draining server, ends the reading. */
#pragma once

#include "job.h"
#include "lines.h"
#include "progress.h"

struct loader {
    struct client *client;
    struct lines lines;
    struct progress progress;
    char tube[NAME_MAX_LENGTH + 1]; /* that the last queued command uses */
    struct buffer awaited;          /* what each reply still to come is for */
    size_t in_flight;               /* how many of those are from the batch before this one */
    bool wrong_tube;                /* the last `use` was refused */
    bool stopped;

    uint64_t queued, loaded, failures;
    struct {
        uint64_t first, last;
        const char *why;
    } refused; /* a run of lines, not yet reported */
};

/* A line may have up to `line_limit` bytes. */
struct loader loader_new(struct client *client, struct memory *memory, size_t line_limit);

/* The next line that is not empty, valid until the next call. False at the end, by when every job
 * so far has been answered for. */
bool loader_next_line(struct loader *loader, struct text *line);

/* What to do with that line. A reserved job goes in as ready. */
void loader_put(struct loader *loader, const struct job *job);
void loader_pause(struct loader *loader, const char *tube, nanos duration);
void loader_reject(struct loader *loader, const char *why);

/* Waits for the last replies, reports what went wrong, and frees the loader, apart from its
 * counts. Returns the exit status. */
int loader_finish(struct loader *loader);
