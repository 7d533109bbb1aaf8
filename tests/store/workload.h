/* Random commands of every kind that changes what is stored. */
#pragma once

#include "sim/machine.h"

enum { WORKLOAD_TUBES = 4, WORKLOAD_KEYS = 3 };

/* Every name that it uses. */
struct text workload_tube(int index);
struct text workload_key(int index);

/* One command from one client. Puts grow rarer as the jobs near `most_jobs`. */
void workload_command(struct machine *machine, uint32_t most_jobs);
