/* Producers and workers, on threads of their own, that use every server of a rig, connect again
 * whenever they are cut off, and write down all that they are told. */
#pragma once

#include "rig.h"

struct load;

struct load *load_start(struct rig *rig);

/* Waits until more jobs have been put, and more deleted. */
void load_await_progress(struct load *load);

/* Stops the load, and prints its counts after the label. Fails the test if an acknowledged job is
 * missing or has changed, a deleted one has come back, an id was issued twice, a reservation was
 * lost or given to a second worker, or any reply was wrong. */
void load_audit(struct load *load, const char *label);
