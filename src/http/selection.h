/* The jobs that a request's parameters select, found a slice at a time while jobs come and go.
 *
 *   tube, state   Jobs in that tube, or that state
 *   match         Jobs whose body contains these bytes
 *   failed        If given, only jobs that are buried, or wait as dead letters
 *   origin, cause Those of them that failed in that tube, or for that cause
 *
 * With both a tube and a state, the walk follows that list of the tube, in its order. Otherwise it
 * goes through all jobs by id. Between steps it keeps only ids, so it holds on to nothing. It meets
 * every job that stays as it is throughout, and ends however many are put meanwhile. */
#pragma once

#include "exchange.h"

/* Each piece of a tube's list uses up one of the engine's cursors, so the pieces are large. */
enum { SELECTION_PIECE = 4096 };

struct selection {
    /* Each is empty, or JOB_STATE_COUNT, to allow any. The texts are the request's. */
    struct text tube, match, origin, cause;
    enum job_state state;
    bool only_failed;

    bool has_ended;
    uint64_t cursor; /* the engine's in a list, or else the next id */
    uint64_t left;   /* of the list's jobs, or else of the ids */
    uint64_t ids[SELECTION_PIECE];
    size_t id_count, position;
    size_t searched; /* bytes of the current job's body that do not begin a match */
};

/* `selection` must be all zero. False, having refused the request, if a parameter is malformed. */
bool selection_begin(struct selection *selection, struct exchange *exchange);

/* Whether it is one of a tube's lists, whole. Its size is then known without a walk: `left`. */
bool selection_is_whole_list(const struct selection *selection);

/* The next job. NULL at the end, and also when a slice of work has found none. */
const struct job *selection_next(struct selection *selection, struct exchange *exchange);

bool job_has_failed(const struct job *job);

/* Both texts end with a NUL. */
struct failure {
    struct text origin, cause;
    nanos time; /* 0 if it is not known */
};

/* Of a job that has failed. */
struct failure failure_of(const struct job *job);
