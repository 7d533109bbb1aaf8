/* Nodes of a table that may have equal keys. Equals form a ring of which only one is in the table,
 * so that any number of them leaves its chains short. */
#pragma once

#include "base/list.h"
#include "base/table.h"

struct multimap_node {
    struct table_node node; /* `next` points to itself unless it is the one in the table */
    struct list ring;
};

/* `equal` is the table's node with the same key, or NULL if it has none. */
static inline void multimap_insert(struct table *table, struct memory *memory,
                                   struct multimap_node *added, uint64_t hash,
                                   struct multimap_node *equal)
{
    list_init(&added->ring);
    added->node = (struct table_node){&added->node, hash};
    if (equal)
        list_append(&equal->ring, &added->ring);
    else
        table_insert(table, memory, &added->node, hash);
}

static inline void multimap_remove(struct table *table, struct memory *memory,
                                   struct multimap_node *removed)
{
    struct multimap_node *next = container_of(removed->ring.next, struct multimap_node, ring);

    list_remove(&removed->ring);
    if (removed->node.next == &removed->node)
        return;
    table_remove(table, memory, &removed->node);
    if (next != removed)
        table_insert(table, memory, &next->node, next->node.hash);
}

/* After a node has been moved in memory. `old` is not read. */
static inline void multimap_relink(struct table *table, const struct multimap_node *old,
                                   struct multimap_node *moved)
{
    list_relink(&old->ring, &moved->ring);
    if (moved->node.next == &old->node)
        moved->node.next = &moved->node;
    else
        table_relink(table, &old->node, &moved->node);
}
