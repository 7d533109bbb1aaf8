/* A client's coming and going, and the tubes that it uses and watches. */
#include "offers.h"
#include "task.h"
#include "worker.h"

#include <assert.h>

/* A watch is in two lists. Searching the shorter is quick both for a client of many tubes and for a
 * tube of many clients. */
static struct watch *find_watch(struct client *client, struct tube *tube)
{
    bool by_client = client->watch_count <= tube->watcher_count;
    list_for_each (link, by_client ? &client->watches : &tube->watches) {
        struct watch *watch = by_client ? container_of(link, struct watch, client_link)
                                        : container_of(link, struct watch, tube_link);
        if (watch->client == client && watch->tube == tube)
            return watch;
    }
    return NULL;
}

static bool add_watch(struct engine *engine, struct client *client, struct tube *tube)
{
    struct watch *watch = memory_alloc(engine->memory, sizeof *watch);
    if (!watch)
        return false;
    *watch = (struct watch){.client = client, .tube = tube_hold(tube)};
    list_append(&client->watches, &watch->client_link);
    list_append(&tube->watches, &watch->tube_link);
    client->watch_count++;
    tube->watcher_count++;
    return true;
}

static void remove_watch(struct engine *engine, struct watch *watch)
{
    list_remove(&watch->client_link);
    list_remove(&watch->tube_link);
    engine->work++;
    watch->client->watch_count--;
    watch->tube->watcher_count--;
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

static void free_client(struct engine *engine, struct client *client)
{
    timer_close(engine, &client->timer);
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
            engine->unfinished--;
            free_client(engine, client);
            return;
        }
    }
    timer_fire_by(engine, &client->timer, engine->now);
}

static void on_timer(struct engine *engine, struct timer *timer)
{
    struct client *client = container_of(timer, struct client, timer);
    if (client->owner)
        worker_tick(engine, client);
    else
        depart(engine, client);
}

struct client *client_open(struct engine *engine, void *owner)
{
    assert(owner);
    struct client *client = memory_alloc(engine->memory, sizeof *client);
    if (!client)
        return NULL;
    *client = (struct client){.owner = owner};
    list_init(&client->watches);

    if (!timer_open(engine, &client->timer, on_timer)) {
        memory_free(engine->memory, client, sizeof *client);
        return NULL;
    }
    if (!add_watch(engine, client, engine->default_tube)) {
        free_client(engine, client);
        return NULL;
    }
    set_used(engine, client, tube_hold(engine->default_tube));
    return client;
}

void client_close(struct engine *engine, struct client *client)
{
    if (client->is_waiting)
        offers_stop_waiting(engine, client);
    if (client->is_busy)
        client->task->client = NULL;
    engine->producer_count -= client->is_producer;
    engine->worker_count -= client->is_worker;
    set_used(engine, client, NULL);

    client->owner = NULL;
    engine->unfinished++;
    depart(engine, client);
    offers_dispatch(engine);
}

enum result client_use(struct engine *engine, struct client *client, struct text name)
{
    struct tube *tube = tube_acquire(engine, name);
    if (!tube)
        return RESULT_NO_ROOM;
    set_used(engine, client, tube);
    return RESULT_OK;
}

enum result client_watch(struct engine *engine, struct client *client, struct text name)
{
    struct tube *tube = tube_acquire(engine, name);
    if (!tube)
        return RESULT_NO_ROOM;
    bool watching = find_watch(client, tube) ||
                    (client->watch_count < CLIENT_MAX_WATCHES && add_watch(engine, client, tube));
    tube_release(engine, tube);
    return watching ? RESULT_OK : RESULT_NO_ROOM;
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
