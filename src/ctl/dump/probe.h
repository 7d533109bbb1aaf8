/* Finds the jobs on a server that cannot list them, by trying ids. */
#pragma once

#include "../client/client.h"
#include "../util/ids.h"

/* In rising order, the id of every job that exists throughout the call, and perhaps of some that
 * do not. Changes no job. Ends the program on a failure. */
struct ids probe_job_ids(struct client *client);
