/* What operators do to jobs and tubes. */
#pragma once

#include "engine/client.h"

enum result engine_kick_job(struct engine *engine, uint64_t id);
/* A reserved job is not found. Moving a job to where it is succeeds and changes nothing. */
enum result engine_move_job(struct engine *engine, uint64_t id, struct text to);
/* Makes it ready in its origin, or else where it is, with its past forgotten. A job that is
 * reserved or waits for a group is not found. */
enum result engine_retry_job(struct engine *engine, uint64_t id);
/* A `duration` of 0 ends a pause. */
enum result engine_pause(struct engine *engine, struct tube *tube, nanos duration);

/* These run as tasks, a slice at a time, and end however many jobs are put meanwhile. Unless they
 * fail at once, they return RESULT_PENDING and report the number of jobs through `task_ended`. For
 * a few jobs, that call comes before they return. A bound takes the jobs at the head of the queue.
 * Kicks and retries pass over jobs that wait for a group. */

/* `state` is JOB_BURIED or JOB_DELAYED. */
enum result engine_kick(struct engine *engine, struct client *client, struct tube *tube,
                        enum job_state state, uint64_t bound, bool with_lanes);
/* `state` is not JOB_RESERVED. */
enum result engine_move(struct engine *engine, struct client *client, struct tube *from,
                        struct text to, enum job_state state, uint64_t bound);
/* `state` is not JOB_RESERVED. The bound takes the jobs that entered the state first. */
enum result engine_retry(struct engine *engine, struct client *client, struct tube *tube,
                         enum job_state state, uint64_t bound);
/* JOB_STATE_COUNT stands for every state but reserved. */
enum result engine_flush(struct engine *engine, struct client *client, struct tube *tube,
                         enum job_state state);
