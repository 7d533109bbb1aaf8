/* A job as the tool sees it, and the commands that describe or make one. */
#pragma once

#include "client.h"

enum { DEFAULT_PRIORITY = 1024, DEFAULT_TTR = 60 };

/* Room for a key, a colon and seconds. */
enum { KEY_SIZE = NAME_MAX_LENGTH + NUMBER_MAX_LENGTH + 2 };

struct job {
    uint64_t id, age;
    enum state state;
    uint32_t priority, ttr;
    nanos delay; /* what remains of it */
    struct text body;
    char tube[NAME_MAX_LENGTH + 1];
};

/* From an entry of list-jobs or scan-jobs. Leaves the body empty. */
void job_from_listing(struct job *job, struct text yaml);
/* From stats-job, which rounds the delay down: this adds a second, so that it is never early. */
void job_from_stats(struct job *job, struct text yaml);

/* Whether the job was certainly put less than `period` before it was described. */
static inline bool job_is_younger(const struct job *job, nanos period)
{
    return job->age < period / SECOND;
}

/* Queues a put into the used tube. `key` is NULL or what follows "idp:". An old server would run
 * the body of a put that it cannot read as commands, so its delay is rounded up, and it must be
 * given no key. */
void job_queue_put(struct client *client, const struct job *job, const char *key);

/* Searches for an id that no job that exists throughout is above, and that every later job is. Not
 * for an old server. Ends the program on a failure. */
uint64_t job_highest_id(struct client *client);
