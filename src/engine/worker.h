/* What the rest of the engine needs of workers. */
#pragma once

#include "engine/client.h"

/* How long a worker that has outlived its server has to come back for its job. */
#define UNCLAIMED_TIME (60 * SECOND)

/* Ends the client's wait and its reservations if their time has come, and sets its timer. */
void worker_tick(struct engine *engine, struct client *client);

/* Takes back a job from a client that has gone. */
void worker_abandon(struct engine *engine, struct job *job);
