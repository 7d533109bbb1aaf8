/* Random standard commands, of the kinds that both servers are meant to answer alike. */
#pragma once

#include "support/rng.h"

/* A command that never waits, without its last CRLF. Half of its ids are `recent_id`. The text
 * lives until the test ends. */
const char *random_command(struct rng *rng, long recent_id);

/* The job size that the servers must be given, for some of the puts to exceed. */
enum { MAX_JOB_SIZE = 40 };

/* A connection must watch this throughout. Only such a tube is paused, since here a pause keeps a
 * tube in being, and in the reference it does not. */
#define KEPT_TUBE "mail"
