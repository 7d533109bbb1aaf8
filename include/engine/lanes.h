/* Lanes: with the policy `lanes on` for the tube mail, each tube named mail/<anything> is a lane of
 * it, and mail is their parent. A worker that watches the parent is served from all of them. */
#pragma once

#include "engine/tube.h"

/* NULL unless the tube is a lane. */
struct tube *lanes_parent(const struct tube *tube);
/* How many lanes it has. */
size_t lanes_count(const struct tube *tube);

/* The tube's `counts` and tube_head, but over its lanes as well. `state` is not JOB_RESERVED. */
const struct state_counts *lanes_counts(const struct tube *tube);
struct job *lanes_head(const struct tube *tube, enum job_state state);

/* The worker time that its own jobs have had while it has been a lane, or has had lanes. */
nanos lanes_time_worked(const struct tube *tube);

enum { LANES_MAX_PAGE = 1000 };

/* Pages through the tube's lanes, in no order. `*cursor` is 0 to start, and again at the end. */
size_t lanes_scan(const struct tube *tube, uint64_t *cursor, const struct tube **page,
                  size_t capacity);
