/* A place in a tube's list of jobs that stays put while jobs come and go around it. */
#pragma once

#include "engine/job.h"

/* Begins as a job does, with the id that no job has. Take it out with list_remove. */
struct mark {
    struct list link;
    uint64_t id;
};

_Static_assert(offsetof(struct job, link) == 0 &&
                   offsetof(struct job, id) == offsetof(struct mark, id),
               "a mark must be told from a job by its id");

static inline struct mark *mark_init(struct mark *mark)
{
    list_init(&mark->link);
    mark->id = 0;
    return mark;
}

/* `position` is not the mark itself. */
static inline void mark_move_after(struct mark *mark, struct list *position)
{
    list_remove(&mark->link);
    list_insert_after(position, &mark->link);
}

/* The first job after `position` and before `end`, or NULL. */
static inline struct job *mark_next_job(const struct list *position, const struct list *end)
{
    for (struct list *link = position->next; link != end; link = link->next) {
        if (((struct mark *)link)->id != 0)
            return (struct job *)link;
    }
    return NULL;
}
