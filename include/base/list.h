/* A circular, intrusive, doubly linked list. One type serves as both the head and the link. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

#define container_of(pointer, type, member) ((type *)((char *)(pointer)-offsetof(type, member)))

struct list {
    struct list *next, *previous;
};

/* The body must not remove `link`. */
#define list_for_each(link, head)                                                                  \
    for (struct list * (link) = (head)->next; (link) != (head); (link) = (link)->next)

static inline void list_init(struct list *list)
{
    list->next = list->previous = list;
}

/* Also takes a link, and then says whether that is in no list. */
static inline bool list_is_empty(const struct list *list)
{
    return list->next == list;
}

static inline void list_insert_after(struct list *position, struct list *link)
{
    link->previous = position;
    link->next = position->next;
    position->next->previous = link;
    position->next = link;
}

static inline void list_append(struct list *head, struct list *link)
{
    list_insert_after(head->previous, link);
}

/* Harmless on an initialised link that is in no list. */
static inline void list_remove(struct list *link)
{
    link->previous->next = link->next;
    link->next->previous = link->previous;
    list_init(link);
}

/* Removes and returns the first link, or NULL if there is none. */
static inline struct list *list_pop(struct list *head)
{
    struct list *first = head->next;
    if (first == head)
        return NULL;
    head->next = first->next;
    first->next->previous = head;
    list_init(first);
    return first;
}

/* Moves every link of `from` to the end of `to`. */
static inline void list_append_all(struct list *to, struct list *from)
{
    if (list_is_empty(from))
        return;
    from->next->previous = to->previous;
    to->previous->next = from->next;
    from->previous->next = to;
    to->previous = from->previous;
    list_init(from);
}

/* After a link or a head has been moved in memory. `old` is not read. */
static inline void list_relink(const struct list *old, struct list *link)
{
    if (link->next == old)
        list_init(link);
    else
        link->next->previous = link->previous->next = link;
}
