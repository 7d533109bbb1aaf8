#include "watch_index.h"

#include "engine/lanes.h"

/* Marking a watch takes a fraction of the time of handling a job. */
enum { NOTICES_PER_UNIT_OF_WORK = 8 };

static void mark_stale(struct watch_entry *entry)
{
    list_remove(&entry->link);
    list_append(&entry->watch->client->index->stale, &entry->link);
}

void watch_index_notify(struct engine *engine, struct tube *tube)
{
    uint64_t count = 0;
    for (; !list_is_empty(&tube->listeners); count++)
        mark_stale(container_of(tube->listeners.next, struct watch_entry, link));
    engine->work += count / NOTICES_PER_UNIT_OF_WORK;
}

static void stop_sharing(struct engine *engine, struct watch_index *index)
{
    if (index->is_shared)
        multimap_remove(&engine->watch_sets, engine->memory, &index->by_signature);
    index->is_shared = false;
}

/* The index to choose jobs with. The hashes are salted, so equal sums mean equal tubes. */
static struct watch_index *index_to_use(struct engine *engine, struct watch_index *own)
{
    if (own->mode != RESERVE_FIFO)
        return own;
    struct table_node *node = table_first(&engine->watch_sets, own->signature);
    struct multimap_node *first = node ? container_of(node, struct multimap_node, node) : NULL;
    if (!own->is_shared)
        multimap_insert(&engine->watch_sets, engine->memory, &own->by_signature, own->signature,
                        first);
    own->is_shared = true;
    return first ? container_of(first, struct watch_index, by_signature) : own;
}

bool watch_index_add(struct engine *engine, struct watch *watch)
{
    struct watch_index *index = watch->client->index;
    struct watch_entry *entry = memory_alloc(engine->memory, sizeof *entry);

    if (!entry || !scheduler_add(&index->scheduler, &entry->share)) {
        memory_free(engine->memory, entry, sizeof *entry);
        return false;
    }
    entry->watch = watch;
    watch->entry = entry;
    list_append(&index->stale, &entry->link);
    list_append(&index->out_of_line, &watch->waiter_link);
    table_insert(&index->by_tube, engine->memory, &entry->by_tube, watch->tube->by_name.hash);
    stop_sharing(engine, index);
    index->signature += watch->tube->by_name.hash;
    return true;
}

void watch_index_remove(struct engine *engine, struct watch *watch)
{
    struct watch_index *index = watch->client->index;
    struct watch_entry *entry = watch->entry;

    stop_sharing(engine, index);
    index->signature -= watch->tube->by_name.hash;
    table_remove(&index->by_tube, engine->memory, &entry->by_tube);
    list_remove(&watch->waiter_link);
    list_remove(&entry->link);
    scheduler_remove(&index->scheduler, &entry->share);
    memory_free(engine->memory, entry, sizeof *entry);
    watch->entry = NULL;
}

struct watch *watch_index_find(const struct client *client, const struct tube *tube)
{
    table_for_each_match (node, &client->index->by_tube, tube->by_name.hash) {
        struct watch *watch = container_of(node, struct watch_entry, by_tube)->watch;
        if (watch->tube == tube)
            return watch;
    }
    return NULL;
}

void watch_index_free(struct engine *engine, struct client *client)
{
    struct watch_index *index = client->index;
    if (!index)
        return;
    table_free(&index->by_tube, engine->memory);
    scheduler_free(&index->scheduler);
    memory_free(engine->memory, index, sizeof *index);
    client->index = NULL;
}

static bool fill(struct engine *engine, struct client *client)
{
    if (!scheduler_init(&client->index->scheduler, engine->memory) ||
        !table_init(&client->index->by_tube, engine->memory))
        return false;
    list_for_each (link, &client->watches) {
        if (!watch_index_add(engine, container_of(link, struct watch, client_link)))
            return false;
    }
    return true;
}

bool watch_index_ensure(struct engine *engine, struct client *client)
{
    if (client->index)
        return true;
    struct watch_index *index = memory_alloc(engine->memory, sizeof *index);
    if (!index)
        return false;
    *index = (struct watch_index){.mode = RESERVE_FIFO};
    list_init(&index->stale);
    list_init(&index->out_of_line);
    client->index = index;
    if (fill(engine, client))
        return true;

    list_for_each (link, &client->watches) {
        struct watch *watch = container_of(link, struct watch, client_link);
        if (watch->entry)
            watch_index_remove(engine, watch);
    }
    watch_index_free(engine, client);
    return false;
}

void watch_index_set_mode(struct engine *engine, struct client *client, enum reserve_mode mode)
{
    struct watch_index *index = client->index;

    if (mode == index->mode)
        return;
    stop_sharing(engine, index);
    index->mode = mode;
    scheduler_reset(&index->scheduler);
    list_for_each (link, &client->watches) {
        struct watch_entry *entry = container_of(link, struct watch, client_link)->entry;
        scheduler_reset_share(&entry->share);
        mark_stale(entry);
    }
    engine->work += client->watch_count / NOTICES_PER_UNIT_OF_WORK;
}

static void examine(struct engine *engine, struct watch_index *index, struct watch_entry *entry)
{
    struct tube *tube = entry->watch->tube;
    struct offer offer = tube_offer(engine, tube);

    list_remove(&entry->link);
    list_append(&tube->listeners, &entry->link);
    if (!offer_is_due(engine, offer))
        scheduler_stop(&index->scheduler, &entry->share, offer.at);
    else if (index->mode == RESERVE_FIFO)
        scheduler_run_by_id(&index->scheduler, &entry->share, offer.job->priority, offer.job->id);
    else
        scheduler_run(&index->scheduler, &entry->share, 0);
    engine->work++;
}

bool watch_index_best(struct engine *engine, struct client *client, uint64_t start,
                      struct offer *offer, struct tube **from)
{
    struct watch_index *index = index_to_use(engine, client->index);

    while (engine_has_time(engine, start)) {
        if (!list_is_empty(&index->stale)) {
            examine(engine, index, container_of(index->stale.next, struct watch_entry, link));
            continue;
        }
        struct share *share = scheduler_next(&index->scheduler);
        *offer = offer_of(NULL, NEVER);
        if (!share)
            return true;

        /* A lane's listeners are not told when its parent stops letting jobs through. */
        struct watch_entry *entry = container_of(share, struct watch_entry, share);
        *from = entry->watch->tube;
        *offer = tube_offer(engine, *from);
        if (offer_is_due(engine, *offer) || (offer->job && share->state == SHARE_THROTTLED))
            return true;
        examine(engine, index, entry);
    }
    return false;
}

void watch_index_start_job(struct client *client, const struct tube *from)
{
    struct watch_index *index = client->index;

    if (index->mode == RESERVE_WEIGHTED)
        scheduler_count_job(&index->scheduler, &watch_index_find(client, from)->entry->share);
    else if (index->mode == RESERVE_WEIGHTED_FAIR)
        scheduler_start_job(&index->scheduler, &watch_index_find(client, from)->entry->share);
}

void watch_index_end_job(struct client *client, const struct tube *tube, nanos duration)
{
    for (; tube && client->index->mode == RESERVE_WEIGHTED_FAIR; tube = lanes_parent(tube)) {
        struct watch *watch = watch_index_find(client, tube);
        if (watch && watch->entry->share.running_count > 0) {
            scheduler_end_job(&client->index->scheduler, &watch->entry->share, duration);
            return;
        }
    }
}
