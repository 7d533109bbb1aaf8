/* What must hold between any two steps. Both abort if it does not. */
#pragma once

#include "sim.h"

/* The queues, indexes and counts agree with one another. */
void invariants_check(const struct sim *sim);

/* After sim_settle, that and: nothing is overdue, every deadline has its timer, and no worker waits
 * for a job that it could have. */
void invariants_check_settled(const struct sim *sim);
