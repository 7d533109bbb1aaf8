#include "engine/walk.h"

void walk_start(struct walk *walk, struct tube *tube, unsigned states)
{
    walk->tube = tube;
    walk->states = states;
    /* Next to each other and in no tube, the cursors enclose no job. */
    cursor_init(&walk->next);
    cursor_init(&walk->end);
    list_insert_after(&walk->next.link, &walk->end.link);
}

void walk_stop(struct walk *walk)
{
    list_remove(&walk->next.link);
    list_remove(&walk->end.link);
}

/* Ready comes last, so that delayed jobs that become ready meanwhile are still found. */
static void enter_next_state(struct walk *walk)
{
    int state = 31 - __builtin_clz(walk->states);
    struct list *jobs = &walk->tube->jobs[state];

    walk->states ^= 1U << state;
    walk_stop(walk);
    list_insert_after(jobs, &walk->next.link);
    list_append(jobs, &walk->end.link);
}

struct job *walk_next(struct walk *walk)
{
    struct job *job;
    while (!(job = cursor_next_job(&walk->next.link, &walk->end.link)) && walk->states != 0)
        enter_next_state(walk);
    if (job)
        cursor_move_after(&walk->next, &job->link);
    return job;
}

void walk_back(struct walk *walk, struct job *job)
{
    cursor_move_after(&walk->next, job->link.previous);
}
