/* Idempotency keys. A key belongs to a job in a tube, and may be remembered for a while after the
 * job is deleted. It names its tube, because it does not keep the tube in being. */
#pragma once

#include "base/twins.h"
#include "engine/engine.h"

struct key {
    struct twin by_name; /* moves can bring equal keys together */
    struct job *job;     /* NULL once it is only remembered */
    uint64_t job_id;
    nanos memory_span;       /* how long it outlives its job */
    struct heap_node expiry; /* while remembered */
    struct journal_slot slot;
    uint8_t name_length, tube_length;
    char names[]; /* its own, then its tube's */
};

/* Gives a loose job the key that it is to have in `tube`. False if memory ran out. */
bool key_attach(struct engine *engine, struct job *job, struct text tube, struct text name,
                nanos memory_span);

static inline struct text key_name(const struct key *key)
{
    return (struct text){key->names, key->name_length};
}

static inline struct text key_tube_name(const struct key *key)
{
    return (struct text){key->names + key->name_length, key->tube_length};
}

/* Of a remembered key. */
static inline nanos key_deadline(const struct engine *engine, const struct key *key)
{
    return heap_key(&engine->key_expiry, &key->expiry);
}
