/* What a tube has for a worker. */
#pragma once

#include "engine/engine.h"

struct offer {
    struct job *job; /* NULL if and only if `at` is NEVER */
    nanos at;        /* when a `rate` lets it go; now or earlier if it may go at once */
};

static inline struct offer offer_of(struct job *job, nanos at)
{
    return job && at != NEVER ? (struct offer){job, at} : (struct offer){NULL, NEVER};
}

static inline bool offer_is_due(const struct engine *engine, struct offer offer)
{
    return offer.job && offer.at <= engine->now;
}

/* Over its lanes too, and within all the limits that apply. */
struct offer tube_offer(const struct engine *engine, const struct tube *tube);

/* When the tube's own pause and limits next let a job through: 0 for at once, or NEVER if that does
 * not depend on a rate. A parent's limits include what its lanes have reserved. */
nanos tube_opens_at(const struct engine *engine, const struct tube *tube);
