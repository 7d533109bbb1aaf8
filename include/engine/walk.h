/* A walk through a tube's jobs that can be put down and taken up again. It covers one state at a
 * time, and in each only the jobs that were there when it came to that state. */
#pragma once

#include "engine/cursor.h"

struct walk {
    struct tube *tube;
    unsigned states; /* a bit for each that is still to come */
    struct job_cursor next, end;
};

/* The caller holds the tube until walk_stop. */
void walk_start(struct walk *walk, struct tube *tube, unsigned states);
void walk_stop(struct walk *walk);

/* NULL at the end. */
struct job *walk_next(struct walk *walk);
/* Makes walk_next give the job that it has just given once more. */
void walk_back(struct walk *walk, struct job *job);
