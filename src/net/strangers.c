#include "strangers.h"

#include "connection.h"

#define PATIENCE (5 * SECOND)

enum { MAX_REPLY_BYTES = 16 * 1024, CLOSES_PER_TURN = 64 };

struct stranger {
    struct list link;
    struct connection *connection;
    nanos deadline;
    size_t reply_bytes;
};

static struct stranger *oldest(const struct strangers *strangers)
{
    return strangers->count ? container_of(strangers->oldest_first.next, struct stranger, link)
                            : NULL;
}

void strangers_start(struct server *server)
{
    list_init(&server->strangers.oldest_first);
    /* The closing waits until what has arrived has been run. */
    ev_init(&server->strangers.timer, turn_wake);
}

void strangers_stop(struct server *server)
{
    ev_timer_stop(server->loop, &server->strangers.timer);
}

bool strangers_add(struct server *server, struct connection *connection)
{
    struct engine *engine = server->service->engine;

    struct stranger *stranger = memory_alloc(engine->memory, sizeof *stranger);
    if (!stranger)
        return false;
    *stranger = (struct stranger){.connection = connection, .deadline = engine->now + PATIENCE};
    list_append(&server->strangers.oldest_first, &stranger->link);
    server->strangers.count++;
    connection->stranger = stranger;
    return true;
}

void strangers_remove(struct server *server, struct connection *connection)
{
    struct stranger *stranger = connection->stranger;
    if (!stranger)
        return;
    list_remove(&stranger->link);
    server->strangers.count--;
    connection->stranger = NULL;
    memory_free(server->service->engine->memory, stranger, sizeof *stranger);
}

void strangers_charge(struct connection *connection)
{
    struct session *session = &connection->session;

    connection->stranger->reply_bytes += session->output ? output_length(session->output) : 0;
    if (connection->stranger->reply_bytes > MAX_REPLY_BYTES)
        session_end(session);
}

bool strangers_close_oldest(struct server *server, const char *cause)
{
    const struct stranger *stranger = oldest(&server->strangers);
    if (!stranger)
        return false;
    acceptor_log_refusal(server, stranger->connection->watcher.fd, cause);
    connection_close(stranger->connection);
    return true;
}

void strangers_expire(struct server *server)
{
    struct strangers *strangers = &server->strangers;
    nanos now = server->service->engine->now;
    const struct stranger *first = oldest(strangers);

    for (int i = 0; i < CLOSES_PER_TURN && first && first->deadline <= now; i++) {
        strangers_close_oldest(server, connection_is_shaking_hands(first->connection)
                                           ? "it did not finish the TLS handshake in time"
                                           : "it sent no valid token in time");
        first = oldest(strangers);
    }
    if (first && !ev_is_active(&strangers->timer)) {
        turn_set_timer(server->loop, &strangers->timer,
                       (double)elapsed(now, first->deadline) / SECOND);
    }
}
