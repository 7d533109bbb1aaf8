/* The setting of the failover rows: PostgreSQL with one synchronous standby, and two servers. They
 * all share the two cores with the generator. */
#pragma once

#include "trial.h"

/* Sets the trial's `server` to the one that its row talks to, and `partner` to the other. */
void cluster_start(struct trial *trial, const struct contender *contender);
void cluster_stop(struct trial *trial);
