/* Lists the jobs of many queues, where a queue is one state of one tube. Short queues share a round
 * trip, so that the time depends on the number of jobs and not on the number of tubes. */
#pragma once

#include "client.h"

struct queue {
    const char *tube;
    enum state state;
    uint64_t jobs;   /* still to be listed. Jobs that arrive after the count are not chased */
    uint64_t cursor; /* of its next page */
};

/* All zero is an empty list. The owner frees `items`. */
struct queues {
    struct queue *items;
    size_t count;
    size_t first;      /* the queues before this one have been listed */
    const char *match; /* text that a listed job's body must contain, or NULL */
};

/* Borrows the tube's name. */
void queues_add(struct queues *queues, const char *tube, enum state state, uint64_t jobs);

/* Replaces the contents of `page` with a YAML list of up to PAGE_SIZE_MAX more jobs, each queue's
 * in order. False once all have been listed. Ends the program on a failure. */
bool queues_next_page(struct queues *queues, struct client *client, struct buffer *page);
