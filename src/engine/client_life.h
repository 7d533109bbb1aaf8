/* Making and freeing a bare client. Besides client.c, the engine needs that for its own client,
 * which holds the unclaimed reservations. */
#pragma once

#include "engine/client.h"

/* One that uses and watches nothing. NULL if memory ran out. */
struct client *client_new(struct engine *engine, void *owner);
/* It must hold and watch nothing. */
void client_free(struct engine *engine, struct client *client);
