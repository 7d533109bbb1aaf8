/* Random commands of every kind that changes what is stored. */
#pragma once

#include "sim/machine.h"

/* One command from one client. There are no puts beyond `most_jobs`. */
void workload_command(struct machine *machine, uint32_t most_jobs);
