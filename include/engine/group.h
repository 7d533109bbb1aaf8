/* Groups: a job put with `grp:` is a member of one until it is deleted, and a job put with `aft:`
 * stays delayed until that group has no members. */
#pragma once

#include "engine/engine.h"

/* A group ends with its last member. A later put with the same name starts another, so that the
 * jobs which the first has yet to free do not wait again. The id tells the two apart. */
struct group {
    struct table_node by_name;
    uint64_t id; /* that of its first member */
    uint64_t member_count, buried_count, waiter_count;
    struct list waiters;      /* of job_tags */
    struct list dependencies; /* on the groups that its members wait for */
    struct list done_link;    /* in the engine's `done_groups` */
    uint8_t name_length;
    char name[];
};

enum {
    /* A put is refused if ruling out a cycle means following more dependencies than this. */
    GROUP_MAX_SEARCH = 10000,
    GROUP_MAX_PAGE = 1000,
};

/* The group of that name that has members, or NULL. */
struct group *group_find(const struct engine *engine, struct text name);

/* Pages through the groups that have members, in no order. `*cursor` is 0 to start, and again at
 * the end. */
size_t group_scan(const struct engine *engine, uint64_t *cursor, const struct group **page,
                  size_t capacity);

static inline struct text group_name(const struct group *group)
{
    return (struct text){group->name, group->name_length};
}
