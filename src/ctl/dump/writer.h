/* Writes jobs to a dump a page at a time. The bodies of one page are on their way from the server
 * while the page before is being written. These functions end the program on a failure. */
#pragma once

#include "../client/job.h"
#include "../client/request.h"
#include "../display/progress.h"

struct page {
    struct buffer yaml; /* that the details of the jobs point into */
    struct job jobs[PAGE_SIZE_MAX];
    size_t count;
};

struct writer {
    struct client *client;
    struct buffer output;
    struct progress progress;
    uint64_t written, expected; /* jobs; `expected` is 0 if unknown */
    struct page pages[2];
    struct page *filling, *asked; /* the bodies of the second are on their way */
};

struct writer *writer_new(struct client *client, struct memory *memory);
void writer_free(struct writer *writer);

/* Appends YAML to the copy that the page being filled keeps, and returns the whole copy. That may
 * move it, so call this before parsing any of the page's jobs. */
struct text writer_keep_yaml(struct writer *writer, struct text yaml);

/* The place to describe the next job, which writer_add then keeps. */
struct job *writer_next_job(struct writer *writer);
void writer_add(struct writer *writer);

/* Asks for the bodies of the page just filled, and writes the page before. */
void writer_swap_pages(struct writer *writer);
/* Writes both pages, and leaves no reply outstanding. */
void writer_finish_pages(struct writer *writer);

/* Sends `output` to standard output: all of it, or only if there is enough to be worth a write. */
void writer_flush(struct writer *writer);
void writer_flush_if_full(struct writer *writer);
