/* What the suites that compare this server with $REFERENCE share. */
#pragma once

#include "support/rng.h"
#include "support/script.h"
#include "support/test.h"

/* One reply, without what the two servers are not meant to agree on. */
const char *comparable(const char *reply);

/* How many seeds a random test runs: $SEEDS, or a few. */
int seed_count(void);
