/* --policy-file: reads the file, and has the engine apply it, whole or not at all. */
#pragma once

#include "engine/engine.h"

struct policy_file {
    const char *path; /* NULL without the flag, and then the functions do nothing */
    struct engine *engine;
    bool is_quiet;      /* logs only errors */
    bool is_reloading;  /* the start is over */
    enum result result; /* of the last change; RESULT_PENDING while it goes on */
};

/* For the start: applies the file before any client is served. RESULT_REFUSED for a bad file, and
 * RESULT_NO_ROOM if the memory is too full; the cause has been logged. */
enum result policy_file_load(struct policy_file *file);

/* For SIGHUP: the engine applies the file over the next turns, and the outcome is logged then. */
void policy_file_reload(struct policy_file *file);
