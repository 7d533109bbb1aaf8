#include "group_table.h"
#include "task.h"
#include "transition.h"

/* Some members of one group wait for another. */
struct group_dependency {
    struct table_node by_groups;
    struct list link; /* in the `dependencies` of `from` */
    struct group *from, *to;
    size_t job_count;
    struct group_dependency *next_to_search;
    bool is_searched;
};

/* With an id of 0, the one that has members. */
static struct group *find(const struct engine *engine, struct text name, uint64_t id)
{
    table_for_each_match (node, &engine->groups, table_hash(name, engine->seed)) {
        struct group *group = container_of(node, struct group, by_name);
        if ((id > 0 ? group->id == id : group->member_count > 0) &&
            text_equals(group_name(group), name))
            return group;
    }
    return NULL;
}

struct group *group_find(const struct engine *engine, struct text name)
{
    return find(engine, name, 0);
}

size_t group_scan(const struct engine *engine, uint64_t *cursor, const struct group **page,
                  size_t capacity)
{
    struct table_node *nodes[GROUP_MAX_PAGE];
    size_t found = table_scan(&engine->groups, cursor, nodes, min(capacity, GROUP_MAX_PAGE));
    size_t count = 0;

    for (size_t i = 0; i < found; i++) {
        page[count] = container_of(nodes[i], struct group, by_name);
        count += page[count]->member_count > 0;
    }
    return count;
}

/* NULL if memory ran out. */
static struct group *make(struct engine *engine, struct text name, uint64_t id)
{
    struct group *group = memory_alloc(engine->memory, sizeof *group + name.length);
    if (!group)
        return NULL;
    *group = (struct group){.id = id, .name_length = (uint8_t)name.length};
    memcpy(group->name, name.data, name.length);
    list_init(&group->waiters);
    list_init(&group->dependencies);
    list_init(&group->done_link);
    table_insert(&engine->groups, engine->memory, &group->by_name, table_hash(name, engine->seed));
    return group;
}

/* Frees the group, or lists it as done, after its members or waiters have changed. A group can gain
 * members again only while records are applied, since compaction leaves those in any order. */
static void review(struct engine *engine, struct group *group)
{
    if (group->member_count == 0 && group->waiter_count > 0) {
        if (list_is_empty(&group->done_link))
            list_append(&engine->done_groups, &group->done_link);
        timer_fire_by(engine, &engine->group_timer, engine->now);
        return;
    }
    list_remove(&group->done_link);
    if (group->member_count == 0) {
        table_remove(&engine->groups, engine->memory, &group->by_name);
        memory_free(engine->memory, group, sizeof *group + group->name_length);
    }
}

static uint64_t dependency_hash(const struct engine *engine, const struct group *from,
                                const struct group *to)
{
    return table_hash_pair(from->id, to->id, engine->seed);
}

static struct group_dependency *find_dependency(const struct engine *engine,
                                                const struct group *from, const struct group *to)
{
    table_for_each_match (node, &engine->group_dependencies, dependency_hash(engine, from, to)) {
        struct group_dependency *dependency =
            container_of(node, struct group_dependency, by_groups);
        if (dependency->from == from && dependency->to == to)
            return dependency;
    }
    return NULL;
}

/* Whether `from` waits for `to`, however indirectly, or that is too much work to rule out. The
 * search is breadth first, with its queue threaded through the dependencies. */
static bool may_wait_for(struct engine *engine, struct group *from, const struct group *to)
{
    struct group_dependency start = {.to = from}, *last = &start;
    int budget = GROUP_MAX_SEARCH;
    bool is_found = false;

    for (const struct group_dependency *at = &start; at && !is_found; at = at->next_to_search) {
        is_found = at->to == to;
        list_for_each (link, &at->to->dependencies) {
            struct group_dependency *next = container_of(link, struct group_dependency, link);
            if (next->is_searched || (is_found |= budget-- == 0))
                break;
            next->is_searched = true;
            next->next_to_search = NULL;
            last = last->next_to_search = next;
            engine->work++;
        }
    }
    for (struct group_dependency *at = start.next_to_search; at; at = at->next_to_search)
        at->is_searched = false;
    return is_found;
}

static enum result add_dependency(struct engine *engine, struct job_tags *tags, struct group *to)
{
    struct group *from = tags->group;
    struct group_dependency *dependency = find_dependency(engine, from, to);

    if (!dependency) {
        /* Only a group that is waited for can be part of a cycle. */
        if (from == to ||
            (!engine->is_passive && from->waiter_count > 0 && may_wait_for(engine, to, from)))
            return RESULT_REFUSED;
        dependency = memory_alloc(engine->memory, sizeof *dependency);
        if (!dependency)
            return RESULT_NO_ROOM;
        *dependency = (struct group_dependency){.from = from, .to = to};
        list_append(&from->dependencies, &dependency->link);
        table_insert(&engine->group_dependencies, engine->memory, &dependency->by_groups,
                     dependency_hash(engine, from, to));
    }
    dependency->job_count++;
    tags->dependency = dependency;
    return RESULT_OK;
}

static bool join(struct engine *engine, struct job_tags *tags, struct text name, uint64_t id)
{
    struct group *group = find(engine, name, id);
    if (!group && !(group = make(engine, name, id > 0 ? id : tags->job->id)))
        return false;
    tags->group = group;
    group->member_count++;
    review(engine, group);
    return true;
}

enum result group_attach(struct engine *engine, struct job_tags *tags,
                         const struct tag_names *names)
{
    if (names->group.length > 0 && !join(engine, tags, names->group, names->group_id))
        return RESULT_NO_ROOM;
    if (names->after.length == 0)
        return RESULT_OK;

    struct group *after = find(engine, names->after, names->after_id);
    if (!after && names->after_id == 0)
        return RESULT_OK;
    if (!after && !(after = make(engine, names->after, names->after_id)))
        return RESULT_NO_ROOM;
    tags->after = after;
    list_append(&after->waiters, &tags->waiter_link);
    after->waiter_count++;
    review(engine, after);
    return tags->group ? add_dependency(engine, tags, after) : RESULT_OK;
}

void group_stop_waiting(struct engine *engine, struct job_tags *tags)
{
    struct group *after = tags->after;
    struct group_dependency *dependency = tags->dependency;

    if (!after)
        return;
    tags->after = NULL;
    tags->dependency = NULL;
    if (dependency && --dependency->job_count == 0) {
        list_remove(&dependency->link);
        table_remove(&engine->group_dependencies, engine->memory, &dependency->by_groups);
        memory_free(engine->memory, dependency, sizeof *dependency);
    }
    list_remove(&tags->waiter_link);
    after->waiter_count--;
    review(engine, after);
}

void group_leave(struct engine *engine, struct job_tags *tags)
{
    struct group *group = tags->group;
    if (!group)
        return;
    tags->group = NULL;
    group->member_count--;
    review(engine, group);
}

static struct job *first_waiter(const struct group *group)
{
    return container_of(group->waiters.next, struct job_tags, waiter_link)->job;
}

void group_free_waiters(struct engine *engine)
{
    uint64_t start = engine->work;
    while (!list_is_empty(&engine->done_groups) && engine_has_time(engine, start)) {
        struct job *job =
            first_waiter(container_of(engine->done_groups.next, struct group, done_link));
        /* It has its place in the delay heap already, so this needs no memory. */
        struct target to = target_at(engine, job, CAUSE_GROUP_DONE, job_deadline(job));
        transition_apply(engine, job, &to);
    }
}

static void on_timer(struct engine *engine, struct timer *timer)
{
    if (!task_begin_slice(engine, timer, &engine->group_pace))
        return;
    group_free_waiters(engine);
    task_end_slice(engine, &engine->group_pace);
    if (!list_is_empty(&engine->done_groups))
        timer_fire_by(engine, timer, engine->now);
}

enum result group_fail(struct engine *engine, const struct job *member)
{
    const struct group *group = job_tags(member) ? job_tags(member)->group : NULL;

    if (!group || group->waiter_count == 0)
        return RESULT_OK;
    if (!transition_may_store(engine))
        return RESULT_NO_ROOM;
    struct job *job = first_waiter(group);
    struct target to = target_in_state(job, CAUSE_GROUP_FAILED, JOB_BURIED);
    transition_apply(engine, job, &to);
    return RESULT_PENDING;
}

bool group_table_open(struct engine *engine)
{
    return table_init(&engine->groups, engine->memory) &&
           table_init(&engine->group_dependencies, engine->memory) &&
           timer_open(engine, &engine->group_timer, on_timer);
}

void group_table_close(struct engine *engine)
{
    table_free(&engine->groups, engine->memory);
    table_free(&engine->group_dependencies, engine->memory);
}
