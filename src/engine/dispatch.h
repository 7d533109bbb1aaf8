/* Matching ready jobs with the clients that want them. */
#pragma once

#include "engine/client.h"

void dispatch_spread_change(struct engine *engine, struct tube *tube);

/* To be called after any change to what the tube can offer. It only takes note: waiting clients are
 * served in engine_dispatch. */
static inline void dispatch_note_change(struct engine *engine, struct tube *tube)
{
    if (tube->lane || !list_is_empty(&tube->waiters) || !list_is_empty(&tube->listeners))
        dispatch_spread_change(engine, tube);
}

/* Reserves the best jobs that the client may have now, as for client_reserve. If there is none it
 * returns RESULT_NOT_FOUND, and `*next_chance` says when a limit will let one through, or NEVER. It
 * returns RESULT_PENDING if a slice of work was not enough to find out. */
enum result dispatch_take(struct engine *engine, struct client *client, struct job_batch *batch,
                          nanos *next_chance);
/* Reserves this job, which is not reserved. */
enum result dispatch_grant(struct engine *engine, struct client *client, struct job *job);
/* Tells the schedulers how long a reservation that is about to end has taken. */
void dispatch_end_turn(struct engine *engine, const struct job *job);

/* Puts the client last in line in each tube that it watches, or takes it out of those lines. */
void dispatch_start_waiting(struct engine *engine, struct client *client);
void dispatch_stop_waiting(struct engine *engine, struct client *client);

/* dispatch_take for a waiting client. Unless that finds nothing, it ends the wait and answers. */
enum result dispatch_serve(struct engine *engine, struct client *client, nanos *next_chance);
