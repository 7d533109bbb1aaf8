/* Prints jobs as the jobs command does, also for --dry-run. */
#pragma once

#include "commands.h"

/* How many are listed unless --count says otherwise. */
enum { JOBS_SHOWN = 100 };

/* Leaves out the jobs that have gone. A job's tube is shown unless it is `tube`, which may be "".
 */
void jobs_print(struct ctl *ctl, const uint64_t *ids, size_t count, const char *tube);
