/* Nodes of a table that may have equal keys. Equals form a ring of which only one is in the table,
 * so that any number of them leaves its chains short. */
#pragma once

#include "base/table.h"

struct twin {
    struct table_node node; /* points to itself while another stands for the ring */
    struct list ring;
};

/* `equal` is the table's node with the same key, or NULL if it has none. */
static inline void twin_insert(struct table *table, struct memory *memory, struct twin *twin,
                               uint64_t hash, struct twin *equal)
{
    list_init(&twin->ring);
    twin->node = (struct table_node){&twin->node, hash};
    if (equal)
        list_append(&equal->ring, &twin->ring);
    else
        table_insert(table, memory, &twin->node, hash);
}

static inline void twin_remove(struct table *table, struct memory *memory, struct twin *twin)
{
    struct twin *heir = container_of(twin->ring.next, struct twin, ring);

    list_remove(&twin->ring);
    if (twin->node.next == &twin->node)
        return;
    table_remove(table, memory, &twin->node);
    if (heir != twin)
        table_insert(table, memory, &heir->node, heir->node.hash);
}
