/* Rules that an operator sets on a tube, for clients that know nothing of them. */
#pragma once

#include "engine/client.h"

/* Stored by number: add new ones at the end. */
enum policy_key {
    POLICY_MAX_ATTEMPTS,
    POLICY_DEAD_LETTER,
    POLICY_BACKOFF,
    POLICY_BACKOFF_MAX,
    POLICY_MAX_JOBS,
    POLICY_MAX_RESERVED,
    POLICY_RATE,
    POLICY_TTL,
    POLICY_UNIQUE,
    POLICY_KEY_COUNT,
};

struct policy_setting {
    enum policy_key key;
    uint64_t value;   /* a count, a duration in nanos or 1; always 0 for off */
    struct text tube; /* when dead-letter is not off */
};

/* What a tube's policies have done since the first was set, or since the server started. */
struct policy_counts {
    uint64_t exhausted, expired, deduplicated, refused;
};

struct policy {
    uint64_t values[POLICY_KEY_COUNT];
    struct tube *dead_letter;
    struct policy_counts counts;

    nanos next_reservation; /* under `rate` */
    struct heap by_age;     /* under `ttl`; has room for all the tube's jobs */
    struct table by_body;   /* under `unique` */
};

/* Makes the tube if need be. Runs as a task (see bulk.h), since the jobs already there must be
 * looked at. RESULT_REFUSED if dead-letter tubes would form a cycle. */
enum result policy_set(struct engine *engine, struct client *client, struct text name,
                       struct policy_setting setting);

/* Takes any tube, with a policy or without. */
struct policy_setting policy_get(const struct tube *tube, enum policy_key key);
/* Whether any key is not off. */
bool policy_is_set(const struct tube *tube);
