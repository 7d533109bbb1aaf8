/* The database behind a real cluster: a thread and a connection for each channel, since libpq
 * blocks even in its asynchronous calls, on name look-ups. */
#include "connection.h"

#include "base/list.h"
#include "base/log.h"
#include "wal/io_thread.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/random.h>
#include <unistd.h>

enum { SEGMENT_SIZE = 4 << 20, ROW_SIZE = 512 << 10, RECORDS_PER_TURN = 1024 };

/* At the end, requests get this long to finish, and as long again once they are interrupted. */
#define CLOSING_TIME (250 * MILLISECOND)

struct worker {
    struct io_thread *thread;
    struct connection connection;
    struct request *request;
};

struct postgres {
    struct database database;
    struct worker workers[CHANNEL_COUNT];

    pthread_mutex_t mutex;
    void (*wake)(void *context); /* NULL once it is closed */
    void *context;
};

static struct postgres *postgres_of(struct database *database)
{
    return container_of(database, struct postgres, database);
}

static void wake(void *context)
{
    struct postgres *postgres = context;
    pthread_mutex_lock(&postgres->mutex);
    if (postgres->wake)
        postgres->wake(postgres->context);
    pthread_mutex_unlock(&postgres->mutex);
}

static void serve(void *context)
{
    struct worker *worker = context;
    connection_serve(&worker->connection, worker->request);
}

static void start(struct database *database, enum channel channel, struct request *request)
{
    struct worker *worker = &postgres_of(database)->workers[channel];
    worker->request = request;
    io_thread_start(worker->thread, serve, worker);
}

static bool collect(struct database *database, enum channel channel)
{
    return io_thread_collect(postgres_of(database)->workers[channel].thread, false);
}

static bool await_workers(struct postgres *postgres)
{
    nanos deadline = clock_now() + CLOSING_TIME;
    for (int i = 0; i < CHANNEL_COUNT; i++) {
        struct io_thread *thread = postgres->workers[i].thread;
        while (thread && io_thread_is_busy(thread) && !io_thread_collect(thread, false)) {
            if (clock_now() > deadline)
                return false;
            usleep(1000);
        }
    }
    return true;
}

static bool close_postgres(struct database *database, struct request *farewell)
{
    struct postgres *postgres = postgres_of(database);
    pthread_mutex_lock(&postgres->mutex);
    postgres->wake = NULL;
    pthread_mutex_unlock(&postgres->mutex);

    bool is_idle = await_workers(postgres);
    if (is_idle && farewell) {
        start(database, CHANNEL_ROSTER, farewell);
        is_idle = await_workers(postgres);
    }
    if (!is_idle) {
        for (int i = 0; i < CHANNEL_COUNT; i++)
            connection_interrupt(&postgres->workers[i].connection);
        if (!await_workers(postgres))
            return false; /* it is still connecting */
    }
    for (int i = 0; i < CHANNEL_COUNT; i++) {
        io_thread_free(postgres->workers[i].thread);
        connection_free(&postgres->workers[i].connection);
    }
    pthread_mutex_destroy(&postgres->mutex);
    free(postgres);
    return true;
}

static struct database *open_postgres(const struct cluster_config *config)
{
    struct postgres *postgres = malloc(sizeof *postgres);
    if (!postgres)
        return NULL;
    *postgres = (struct postgres){
        .database = {start, collect, close_postgres},
        .wake = config->wake,
        .context = config->context,
    };
    pthread_mutex_init(&postgres->mutex, NULL);

    bool has_threads = true;
    for (int i = 0; i < CHANNEL_COUNT; i++) {
        struct worker *worker = &postgres->workers[i];
        connection_init(&worker->connection, config->url, config->queue);
        worker->thread = io_thread_new(wake, postgres);
        has_threads &= worker->thread != NULL;
    }
    if (has_threads)
        return &postgres->database;
    close_postgres(&postgres->database, NULL);
    return NULL;
}

static struct cluster *open_cluster(const struct cluster_config *config)
{
    struct cluster_setup setup = {
        .version = config->version,
        .import = config->import,
        .spins = config->spins,
        .segment_size = SEGMENT_SIZE,
        .records_per_turn = RECORDS_PER_TURN,
        .row_size = ROW_SIZE,
    };
    if (!connection_check_url(config->url))
        return NULL;
    if (getentropy(&setup.id, sizeof setup.id) != 0 ||
        getentropy(setup.key, sizeof setup.key) != 0) {
        log_line("cannot make a random key: %s", strerror(errno));
        return NULL;
    }
    setup.id = max(setup.id >> 1, SUCCESSOR_ANYONE + 1);

    setup.database = open_postgres(config);
    struct cluster *cluster = setup.database ? cluster_new(&setup) : NULL;
    if (cluster)
        return cluster;
    log_line("out of memory");
    if (setup.database)
        close_postgres(setup.database, NULL);
    return NULL;
}

struct cluster *cluster_open(const struct cluster_config *config)
{
    struct cluster *cluster = open_cluster(config);
    if (!cluster && config->import)
        config->import->methods->close(config->import);
    return cluster;
}
