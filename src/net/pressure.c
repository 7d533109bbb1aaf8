#include "pressure.h"

enum {
    MAX_STALL_SECONDS = 3,
    /* About what a plain connection takes, with its client in the engine. */
    CONNECTION_SIZE = 512,
};

/* Connections count toward the memory limit, but workers must be able to reach a full server. So
 * they have an allowance beyond it, even if jobs alone are over the limit. */
bool pressure_admits_connection(const struct pool *pool)
{
    const struct memory *memory = pool->service->engine->memory;
    size_t allowance = service_buffer_budget(pool->service) / 2;
    uint64_t taken =
        (uint64_t)pool->count * CONNECTION_SIZE + (uint64_t)pool->tls_count * TLS_STATE_SIZE;

    return taken < allowance || saturating_sub(memory_stored(memory), memory->limit) < allowance;
}

/* Connections that hold less than this are not closed, such as a worker with a few commands. */
static size_t average_holding(const struct pool *pool)
{
    return pool->stalled_bytes / max(pool->counts[CONNECTION_STALLED], 1);
}

/* Closing one gives back its jobs, which can move others out of the stalled queue. So none is
 * closed until the walk over that queue is done. */
static void close_evicted(struct pool *pool)
{
    for (struct connection *connection;
         (connection = connection_first(pool, CONNECTION_EVICTED));) {
        connection_log_cause(connection,
                             "it has stalled, and others need the memory that it holds");
        connection_close(connection);
    }
}

void pressure_relieve(struct pool *pool)
{
    size_t budget = service_buffer_budget(pool->service);
    if (pool->stalled_bytes <= budget / 4 * 3)
        return;

    const struct list *queue = &pool->queues[CONNECTION_STALLED];
    size_t average = average_holding(pool);
    for (struct list *link = queue->next; link != queue && pool->stalled_bytes > budget / 8 * 5;) {
        struct connection *connection = container_of(link, struct connection, link);
        link = link->next;
        if (connection->stalled_bytes >= average)
            connection_move(connection, CONNECTION_EVICTED, QUEUE_BACK);
    }
    close_evicted(pool);
}

void pressure_close_overdue(struct pool *pool)
{
    const struct service *service = pool->service;
    const struct list *queue = &pool->queues[CONNECTION_STALLED];
    if (list_is_empty(queue))
        return;

    size_t average = average_holding(pool);
    bool refuses_puts = !service_has_memory(service);
    for (struct list *link = queue->next; link != queue;) {
        struct connection *connection = container_of(link, struct connection, link);
        const struct session *session = &connection->session;
        link = link->next;
        if (service_uptime(service) - connection->stalled_since <= MAX_STALL_SECONDS)
            break;
        if ((pool->stalled_bytes > service_buffer_budget(service) / 2 &&
             connection->stalled_bytes >= average) ||
            (service->long_reply == session && pool->counts[CONNECTION_THROTTLED] > 0) ||
            (refuses_puts && session->output && output_keeps_deleted_job(session->output)))
            connection_move(connection, CONNECTION_EVICTED, QUEUE_BACK);
    }
    close_evicted(pool);
}
