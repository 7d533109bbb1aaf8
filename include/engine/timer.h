/* The engine's timers, which run on its own clock. */
#pragma once

#include "base/clock.h"
#include "base/heap.h"

struct engine;

/* Something that the engine wakes. A timer stays in the engine's heap for as long as its owner
 * lives, so setting it never allocates.
 *
 * It is only ever brought forward. A deadline that goes away, as nearly every TTR does, costs
 * nothing; `fire` finds out what is really due, and sets the timer again. */
struct timer {
    struct heap_node node;
    void (*fire)(struct engine *engine, struct timer *timer);
};

/* False if memory ran out. */
bool timer_open(struct engine *engine, struct timer *timer,
                void (*fire)(struct engine *, struct timer *));
void timer_close(struct engine *engine, struct timer *timer);

/* Makes the timer fire no later than `deadline`, which may be NEVER or in the past. */
void timer_fire_by(struct engine *engine, struct timer *timer, nanos deadline);
