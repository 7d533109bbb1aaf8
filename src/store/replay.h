/* Puts what records say into an engine, and notes them as being in the ledger's current file. */
#pragma once

#include "ledger.h"

struct replay {
    struct engine *engine;
    struct ledger *ledger;
    uint64_t next_id; /* above every id so far */
};

/* False if memory ran out. A record about a job that is not there is no error: the job's own
 * record was in a file that has gone, and it has been deleted or written again since. */
bool replay_record(struct replay *replay, struct record *record);
