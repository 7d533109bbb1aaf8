/* A job that waits for group A may itself be a member of group B, for which others wait. Restored
 * before it, those would find B empty and run early. So this is a topological sort (Kahn's): the
 * jobs that wait for a group are written once every held member of that group has been.
 *
 * Jobs and groups are numbered from 1, and 0 is none. */
#include "held.h"

#include "../util/json.h"

struct held_job {
    uint64_t id;
    uint32_t group; /* that it is a member of */
    uint32_t next;  /* job that waits for the same group */
};

struct held_group {
    uint32_t unwritten;   /* held members */
    uint32_t first, last; /* of the jobs that wait for it */
};

static uint32_t find_group(const struct held_jobs *held, struct text name)
{
    return (uint32_t)json_integer_value(json_object_get(held->group_numbers, JSON_KEY(name)));
}

static uint32_t add_group(struct held_jobs *held, struct text name)
{
    uint32_t number = find_group(held, name);

    if (number > 0)
        return number;
    if (!held->group_numbers)
        held->group_numbers = allocated(json_object());
    held->groups = array_grow(held->groups, held->group_count, sizeof *held->groups);
    held->groups[held->group_count++] = (struct held_group){0};
    if (json_object_set_new(held->group_numbers, JSON_KEY(name),
                            json_integer((json_int_t)held->group_count)) != 0)
        out_of_memory();
    return (uint32_t)held->group_count;
}

void held_add(struct held_jobs *held, const struct job *job)
{
    uint32_t own =
        job_has(job, DETAIL_GROUP) ? add_group(held, job->details[DETAIL_GROUP].text) : 0;
    uint32_t after = add_group(held, job->details[DETAIL_AFTER].text);
    struct held_group *awaited = &held->groups[after - 1];

    held->jobs = array_grow(held->jobs, held->job_count, sizeof *held->jobs);
    held->jobs[held->job_count++] = (struct held_job){.id = job->id, .group = own};
    if (own > 0)
        held->groups[own - 1].unwritten++;
    if (awaited->last > 0)
        held->jobs[awaited->last - 1].next = (uint32_t)held->job_count;
    else
        awaited->first = (uint32_t)held->job_count;
    awaited->last = (uint32_t)held->job_count;
}

bool held_awaits(const struct held_jobs *held, struct text group)
{
    uint32_t number = find_group(held, group);
    return number > 0 && held->groups[number - 1].first > 0;
}

/* Adds the jobs that wait for a group to `order`, and the groups that this completes to `ready`. */
static void take_waiting(struct held_jobs *held, uint64_t number, struct ids *order,
                         struct ids *ready)
{
    struct held_group *group = &held->groups[number - 1];

    for (; group->first > 0; group->first = held->jobs[group->first - 1].next) {
        const struct held_job *job = &held->jobs[group->first - 1];
        ids_add(order, job->id);
        if (job->group > 0 && --held->groups[job->group - 1].unwritten == 0)
            ids_add(ready, job->group);
    }
}

struct ids held_finish(struct held_jobs *held)
{
    struct ids order = {0}, ready = {0};

    for (size_t number = 1; number <= held->group_count; number++) {
        if (held->groups[number - 1].unwritten == 0)
            ids_add(&ready, number);
    }
    for (size_t i = 0; i < ready.count; i++)
        take_waiting(held, ready.items[i], &order, &ready);
    /* The server allows no cycle, but a dump is not a snapshot. No job may be left out. */
    for (size_t number = 1; number <= held->group_count; number++)
        take_waiting(held, number, &order, &ready);
    free(ready.items);
    free(held->jobs);
    free(held->groups);
    json_decref(held->group_numbers);
    *held = (struct held_jobs){0};
    return order;
}
