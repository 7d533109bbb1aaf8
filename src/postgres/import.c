/* Fills a new queue from a -b directory. The engine reads the directory in the log's place, and the
 * server then takes over with a draft, so that the database has all of the import or none. */
#include "parts.h"

#include "base/log.h"

/* Passes the source's batches to the store, which reads their instants by the log's clock. */
struct importer {
    struct log_consumer consumer;
    struct cluster *cluster;
};

static struct log_consumer *store_of(struct log_consumer *consumer)
{
    struct cluster *cluster = container_of(consumer, struct importer, consumer)->cluster;
    cluster->log.clock_offset = cluster->import.source->clock_offset;
    return cluster->follower.consumer;
}

static enum log_verdict apply(struct log_consumer *consumer, const struct log_batch *batch)
{
    struct import *import = &container_of(consumer, struct importer, consumer)->cluster->import;
    struct log_consumer *store = store_of(consumer);
    import->end.segment = max(import->end.segment, batch->start.segment);
    import->end.bytes = max(import->end.bytes, batch->end);
    return store->apply(store, batch);
}

static enum log_verdict check(struct log_consumer *consumer, const struct log_batch *batch)
{
    struct log_consumer *store = store_of(consumer);
    return store->check(store, batch);
}

static void report_loss(struct log_consumer *consumer, const struct log_batch *batch)
{
    struct log_consumer *store = store_of(consumer);
    store->report_loss(store, batch);
}

static bool import_binlog(struct log_consumer *consumer, struct reader *file, const char *path,
                          bool salvages)
{
    struct log_consumer *store = store_of(consumer);
    return store->import(store, file, path, salvages);
}

static bool read_source(struct cluster *cluster)
{
    struct importer importer = {{apply, check, report_loss, import_binlog}, cluster};
    struct log *source = cluster->import.source;
    nanos clock_offset = cluster->log.clock_offset;

    source->now = cluster->log.now;
    source->next_id = cluster->log.next_id;
    source->sync_time = cluster->log.sync_time;
    bool is_read =
        source->methods->load(source, &importer.consumer) && source->methods->acquire(source);
    cluster->import.next_id = source->first_free_id;
    cluster->log.clock_offset = clock_offset;
    return is_read;
}

void import_refuse(struct cluster *cluster)
{
    cluster_fail(cluster,
                 "cannot import the -b directory, because the queue has already been used; "
                 "choose a new name with --queue, or leave out -b");
}

bool import_settle(struct cluster *cluster)
{
    struct import *import = &cluster->import;
    bool is_another_importing = cluster->head.position > 0 && cluster->head.first == 0 &&
                                cluster->follower.still_for < SECOND;
    if (!import->source)
        return true;
    if (is_another_importing)
        return false;

    if (cluster->last.flags & ROW_WAS_IMPORTED)
        log_line("not reading the -b directory, because this queue has had its import");
    else if (cluster->follower.has_records || cluster->last.next_id > 1)
        import_refuse(cluster);
    else if (read_source(cluster))
        import->is_unsaved = true;
    else
        cluster_fail(cluster, "cannot import the -b directory");

    import->source->methods->close(import->source);
    import->source = NULL;
    return !cluster->has_failed;
}
