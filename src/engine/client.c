/* A client's coming and going, and the tubes that it uses and watches. */
#include "client_life.h"
#include "dispatch.h"
#include "task.h"
#include "watch_index.h"
#include "worker.h"

#include <assert.h>

static struct watch *find_watch(const struct client *client, const struct tube *tube)
{
    if (client->index)
        return watch_index_find(client, tube);
    list_for_each (link, &client->watches) {
        struct watch *watch = container_of(link, struct watch, client_link);
        if (watch->tube == tube)
            return watch;
    }
    return NULL;
}

/* NULL if memory ran out. */
static struct watch *add_watch(struct engine *engine, struct client *client, struct tube *tube)
{
    struct watch *watch = memory_alloc(engine->memory, sizeof *watch);
    if (!watch)
        return NULL;
    *watch = (struct watch){.client = client, .tube = tube};
    if (client->index && !watch_index_add(engine, watch)) {
        memory_free(engine->memory, watch, sizeof *watch);
        return NULL;
    }
    list_append(&client->watches, &watch->client_link);
    client->watch_count++;
    tube_hold(tube)->watcher_count++;
    tube->worker_count += client->is_worker;
    engine->work++;
    return watch;
}

static void remove_watch(struct engine *engine, struct watch *watch)
{
    if (watch->entry)
        watch_index_remove(engine, watch);
    list_remove(&watch->client_link);
    engine->work++;
    watch->client->watch_count--;
    watch->tube->watcher_count--;
    watch->tube->worker_count -= watch->client->is_worker;
    tube_release(engine, watch->tube);
    memory_free(engine->memory, watch, sizeof *watch);
}

/* Takes over the caller's hold on `tube`, which may be NULL. */
static void set_used(struct engine *engine, struct client *client, struct tube *tube)
{
    if (client->used) {
        client->used->user_count--;
        tube_release(engine, client->used);
    }
    client->used = tube;
    if (tube)
        tube->user_count++;
}

void client_free(struct engine *engine, struct client *client)
{
    timer_close(engine, &client->timer);
    watch_index_free(engine, client);
    symbol_release(&engine->symbols, client->address);
    heap_free(&client->held, engine->memory);
    memory_free(engine->memory, client, sizeof *client);
}

/* A closed client may hold any number of jobs and watches, so it lets go a slice at a time. */
static void depart(struct engine *engine, struct client *client)
{
    for (uint64_t start = engine->work; engine_has_time(engine, start);) {
        if (client->held.count > 0) {
            worker_abandon(engine, container_of(heap_top(&client->held), struct job, node));
        } else if (client->watch_count > 0) {
            remove_watch(engine, container_of(client->watches.next, struct watch, client_link));
        } else {
            engine->departing_count--;
            client_free(engine, client);
            return;
        }
    }
    timer_fire_by(engine, &client->timer, engine->now);
}

static void on_timer(struct engine *engine, struct timer *timer)
{
    struct client *client = container_of(timer, struct client, timer);
    if (client->owner || client->is_unclaimed)
        worker_tick(engine, client);
    else
        depart(engine, client);
}

struct client *client_new(struct engine *engine, void *owner)
{
    struct client *client = memory_alloc(engine->memory, sizeof *client);
    if (!client)
        return NULL;
    *client = (struct client){.owner = owner};
    list_init(&client->watches);
    if (timer_open(engine, &client->timer, on_timer))
        return client;
    memory_free(engine->memory, client, sizeof *client);
    return NULL;
}

struct client *client_open(struct engine *engine, void *owner)
{
    assert(owner && !engine->is_passive);
    struct client *client = client_new(engine, owner);
    if (!client)
        return NULL;
    if (!add_watch(engine, client, engine->default_tube)) {
        client_free(engine, client);
        return NULL;
    }
    set_used(engine, client, tube_hold(engine->default_tube));
    return client;
}

void client_close(struct engine *engine, struct client *client)
{
    if (client->is_waiting)
        dispatch_stop_waiting(engine, client);
    if (client->is_busy)
        client->task->client = NULL;
    engine->producer_count -= client->is_producer;
    engine->worker_count -= client->is_worker;
    set_used(engine, client, NULL);

    client->owner = NULL;
    engine->departing_count++;
    depart(engine, client);
    engine_dispatch(engine);
}

void client_leave_jobs(struct engine *engine, struct client *client)
{
    client->leaves_jobs = true;
}

enum result client_use(struct engine *engine, struct client *client, struct text name)
{
    struct tube *tube = tube_acquire(engine, name);
    if (!tube)
        return RESULT_NO_ROOM;
    set_used(engine, client, tube);
    return RESULT_OK;
}

/* An index costs several times what the watches do, so it comes out of the margin. */
static bool ensure_index(struct engine *engine, struct client *client)
{
    return client->index ||
           (memory_has_margin(engine->memory, 0) && watch_index_ensure(engine, client));
}

/* A worker must be able to start on a full server, so its first watches are never refused. */
static bool may_add_watch(struct engine *engine, struct client *client)
{
    return client->watch_count < WATCH_INDEX_FROM ||
           (client->watch_count < CLIENT_MAX_WATCHES &&
            memory_has_margin(engine->memory, memory_margin(engine->memory) / 2) &&
            ensure_index(engine, client));
}

enum result client_watch(struct engine *engine, struct client *client, struct text name,
                         uint32_t weight)
{
    if (weight > 1 && !ensure_index(engine, client))
        return RESULT_NO_ROOM;
    struct tube *tube = tube_acquire(engine, name);
    if (!tube)
        return RESULT_NO_ROOM;

    struct watch *watch = find_watch(client, tube);
    if (!watch && may_add_watch(engine, client))
        watch = add_watch(engine, client, tube);
    if (watch && watch->entry && weight > 0)
        watch->entry->share.weight = weight;
    tube_release(engine, tube);
    return watch ? RESULT_OK : RESULT_NO_ROOM;
}

enum result client_ignore(struct engine *engine, struct client *client, struct text name)
{
    struct tube *tube = tube_find(engine, name);
    struct watch *watch = tube ? find_watch(client, tube) : NULL;
    if (watch && client->watch_count == 1)
        return RESULT_REFUSED;
    if (watch)
        remove_watch(engine, watch);
    return RESULT_OK;
}

enum result client_set_mode(struct engine *engine, struct client *client, enum reserve_mode mode)
{
    if (mode != RESERVE_FIFO && !ensure_index(engine, client))
        return RESULT_NO_ROOM;
    if (client->index)
        watch_index_set_mode(engine, client, mode);
    return RESULT_OK;
}
