/* The jobs that a request's parameters select, found a slice at a time while jobs come and go.
 *
 *   tube, state   Jobs in that tube, or that state
 *   match         Jobs whose body contains these bytes
 *   failed        If given, only jobs that are buried, or wait as dead letters
 *   origin, cause Those of them that failed in that tube, or for that cause
 *
 * With both a tube and a state, the walk follows that list of the tube, in its order. Otherwise it
 * goes through all jobs by id. It meets every job that stays as it is throughout, and ends however
 * many are put meanwhile. As in the protocol's replies, a job appears only once its put has been
 * committed, since a crash could otherwise give its id to another. */
#pragma once

#include "engine/browse.h"
#include "engine/walk.h"
#include "exchange.h"

struct selection {
    /* Each is empty, or JOB_STATE_COUNT, to allow any. The texts are the request's. */
    struct text tube, match, origin, cause;
    enum job_state state;
    bool only_failed;

    struct walk walk; /* through a tube's list; if it has no tube, the walk is by id: */
    uint64_t next_id, end_id;
    struct search_position position; /* of the match, in the job that was given last */
    uint64_t awaits;                 /* the journal's position that the next job waits for */
    bool has_ended;
};

/* As api_stream, for a state that begins with a selection, which it sets up. NULL, having refused
 * the request, if a parameter is malformed. `source` must use the next two. */
void *selection_stream(struct exchange *exchange, const struct source *source, size_t state_size);
bool selection_is_waiting(struct exchange *exchange);
void selection_close(struct exchange *exchange);

/* How many jobs it has, or UINT64_MAX if only walking them all can tell. */
uint64_t selection_size(const struct selection *selection, const struct engine *engine);

/* The next job. NULL at the end, and also when a slice of work has found none. */
const struct job *selection_next(struct selection *selection, const struct engine *engine);

bool job_has_failed(const struct job *job);

/* Both texts end with a NUL. */
struct failure {
    struct text origin, cause;
    nanos time; /* 0 if it is not known */
};

/* Of a job that has failed. */
struct failure failure_of(const struct job *job);
