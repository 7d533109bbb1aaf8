/* Matching ready jobs with the clients that want them. */
#pragma once

#include "engine/client.h"

/* Notes that the tube may have a job for a waiting client. The match is left to offers_dispatch, at
 * the end of the operation, so that of several new jobs the best goes first. */
static inline void offers_add(struct engine *engine, struct tube *tube)
{
    if (tube->waiter_count > 0 && list_is_empty(&tube->offer_link))
        list_append(&engine->offers, &tube->offer_link);
}

void offers_dispatch(struct engine *engine);

/* Reserves the best job that the client may have now; RESULT_NOT_FOUND if there is none. */
enum result offers_take(struct engine *engine, struct client *client, struct job **job);
/* Reserves this job, which is not reserved. */
enum result offers_grant(struct engine *engine, struct client *client, struct job *job);

/* Puts the client last in line in each tube that it watches, or takes it out of those lines. */
void offers_start_waiting(struct engine *engine, struct client *client);
void offers_stop_waiting(struct engine *engine, struct client *client);
