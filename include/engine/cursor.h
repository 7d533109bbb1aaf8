/* A place in a tube's list of jobs that stays put while jobs come and go around it. */
#pragma once

#include "engine/tube.h"

/* Begins as a job does, with the id that no job has. Take it out with list_remove. */
struct job_cursor {
    struct list link;
    uint64_t id;
};

_Static_assert(offsetof(struct job, link) == 0 &&
                   offsetof(struct job, id) == offsetof(struct job_cursor, id),
               "a cursor must be told from a job by its id");

static inline void cursor_init(struct job_cursor *cursor)
{
    list_init(&cursor->link);
    cursor->id = 0;
}

/* `position` is not the cursor itself. */
static inline void cursor_move_after(struct job_cursor *cursor, struct list *position)
{
    list_remove(&cursor->link);
    list_insert_after(position, &cursor->link);
}

/* The first job after `position` and before `end`, or NULL. */
static inline struct job *cursor_next_job(const struct list *position, const struct list *end)
{
    for (struct list *link = position->next; link != end; link = link->next) {
        if (((struct job_cursor *)link)->id != 0)
            return (struct job *)link;
    }
    return NULL;
}
