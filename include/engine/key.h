/* Idempotency keys. A key belongs to a job in a tube, and may be remembered for a while after the
 * job is deleted. It stores its tube's name and not a pointer, because it can outlive the tube. */
#pragma once

#include "base/multimap.h"
#include "engine/engine.h"

struct key {
    struct multimap_node by_name; /* moves can bring equal keys together */
    struct job *job;              /* NULL once it is only remembered */
    uint64_t job_id;
    nanos span;               /* how long it outlives its job */
    struct heap_node expiry;  /* while remembered */
    uint32_t importer;        /* of the client that imported its job, or 0 */
    struct journal_item item; /* while remembered */
    uint8_t name_length, tube_length;
    char names[]; /* its own, then its tube's */
};

enum { KEY_MAX_PAGE = 1000 };

/* Pages through the remembered keys, in no order. A page can be short anywhere. `*cursor` is 0 to
 * start, and again at the end. */
size_t key_scan(const struct engine *engine, uint64_t *cursor, const struct key **page,
                size_t capacity);
/* Remembers a key from a dump for at least this long. It stands for an id that no job gets. */
enum result key_import(struct engine *engine, struct text tube, struct text name, nanos duration);

static inline size_t key_allocation_size(size_t name_length, size_t tube_length)
{
    return max(offsetof(struct key, names) + name_length + tube_length, sizeof(struct key));
}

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
