/* Fills a new queue from a -b directory. The engine reads the directory in the log's place, and the
 * server then takes over with a draft, so that the database has all of the import or none.
 *
 * A service is often started with -b every time. So a directory with no records is no import, and
 * nor is the one that the queue was filled from, which it knows by a fingerprint. Any other is
 * refused, since its jobs would never run. */
#include "parts.h"

#include "base/log.h"
#include "wal/reader.h"

/* Of each binlog of beanstalkd 1.x, only the start is in the fingerprint. */
enum { BINLOG_SAMPLE = 64 * 1024 };

struct importer {
    struct log_consumer consumer;
    struct cluster *cluster;
    bool applies;         /* or else it only takes the fingerprint */
    uint64_t fingerprint; /* 0 while there have been no records */
};

static struct importer *importer_of(struct log_consumer *consumer)
{
    return container_of(consumer, struct importer, consumer);
}

/* The store reads a batch's instants by the log's clock, which must be the source's for now. */
static struct log_consumer *store_of(struct log_consumer *consumer)
{
    struct cluster *cluster = importer_of(consumer)->cluster;
    cluster->log.clock_offset = cluster->import.source->clock_offset;
    return cluster->follower.consumer;
}

static void add_to_fingerprint(struct importer *importer, struct text bytes)
{
    struct row link = {.previous = importer->fingerprint, .data = bytes};
    if (bytes.length > 0)
        importer->fingerprint = max(row_checksum(&link) & ROW_IMPORT_MASK, ROW_IMPORT_UNIT);
}

static enum log_verdict check(struct log_consumer *consumer, const struct log_batch *batch)
{
    struct log_consumer *store = store_of(consumer);
    return store->check(store, batch);
}

static enum log_verdict apply(struct log_consumer *consumer, const struct log_batch *batch)
{
    struct importer *importer = importer_of(consumer);
    struct log_position *end = &importer->cluster->import.end;
    struct log_consumer *store = store_of(consumer);

    add_to_fingerprint(importer, batch->bytes);
    if (!importer->applies || batch->bytes.length == 0)
        return store->check(store, batch);
    end->segment = max(end->segment, batch->start.segment);
    end->bytes = max(end->bytes, batch->end);
    return store->apply(store, batch);
}

static void report_loss(struct log_consumer *consumer, const struct log_batch *batch)
{
    struct log_consumer *store = store_of(consumer);
    store->report_loss(store, batch);
}

static bool import_binlog(struct log_consumer *consumer, struct reader *file, const char *path,
                          bool salvages)
{
    struct importer *importer = importer_of(consumer);
    struct log_consumer *store = store_of(consumer);
    uint64_t length = min(file->size, BINLOG_SAMPLE);
    const char *start = length > 0 ? reader_at(file, 0, length) : NULL;

    if (start)
        add_to_fingerprint(importer, (struct text){start, length});
    return !importer->applies || !start || store->import(store, file, path, salvages);
}

static bool read_source(struct importer *importer)
{
    struct cluster *cluster = importer->cluster;
    struct log *source = cluster->import.source;
    nanos clock_offset = cluster->log.clock_offset;

    source->now = cluster->log.now;
    source->next_id = cluster->log.next_id;
    source->sync_time = cluster->log.sync_time;
    bool is_read = source->methods->load(source, &importer->consumer);
    if (is_read && importer->applies && importer->fingerprint != 0) {
        is_read = source->methods->acquire(source);
        cluster->import.next_id = source->first_free_id;
        cluster->import.fingerprint = importer->fingerprint;
        cluster->import.is_unsaved = true;
    }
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

    uint64_t earlier = cluster->last.flags & ROW_IMPORT_MASK;
    struct importer importer = {
        .consumer = {apply, check, .report_loss = report_loss, .import = import_binlog},
        .cluster = cluster,
        .applies = earlier == 0 && !cluster->follower.has_records && cluster->last.next_id <= 1,
    };
    if (!read_source(&importer))
        cluster_fail(cluster, "cannot import the -b directory");
    else if (earlier != 0 && importer.fingerprint == earlier)
        log_line("ignoring the -b directory, because this queue has had its import from it");
    else if (!importer.applies && importer.fingerprint != 0)
        import_refuse(cluster);

    import->source->methods->close(import->source);
    import->source = NULL;
    return !cluster->has_failed;
}
