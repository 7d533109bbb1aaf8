#include "node.h"

#include "store/store.h"

#include <assert.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

static void load(struct node *node, nanos now)
{
    node->engine = engine_new(&node->memory, now, 1);
    assert(node->engine);
    service_init(&node->service, node->engine);
    node->service.max_job_size = CLUSTER_MAX_JOB_SIZE;
    node->service.work_per_feed = UINT64_MAX / 2;
    node->store = store_load(node->engine, cluster_new_log(node->cluster));
    assert(node->store);
}

static void unload(struct node *node)
{
    while (!list_is_empty(&node->peers))
        peer_close(container_of(node->peers.next, struct peer, link));
    store_close(node->store);
    engine_free(node->engine);
}

void node_init(struct node *node)
{
    *node = (struct node){0};
    list_init(&node->peers);
    memory_init(&node->memory, SIZE_MAX);
}

void node_start(struct node *node, struct cluster *cluster, const char *address, nanos now)
{
    assert(cluster);
    node->cluster = cluster;
    node->state = cluster_state(cluster);
    cluster_set_address(cluster, address);
    load(node, now);
}

void node_stop(struct node *node)
{
    if (!node->cluster)
        return;
    unload(node);
    cluster_close(node->cluster);
    memory_destroy(&node->memory);
    node->cluster = NULL;
}

static void deliver(struct peer *peer)
{
    struct iovec piece;
    while (peer->session.output && output_peek(peer->session.output, &piece, 1) > 0) {
        size_t length = min(piece.iov_len, sizeof peer->reply - 1 - peer->reply_length);
        memcpy(peer->reply + peer->reply_length, piece.iov_base, length);
        peer->reply[peer->reply_length += length] = '\0';
        session_sent(&peer->session, piece.iov_len);
    }
}

void node_turn(struct node *node, nanos now)
{
    if (!node->cluster || node->has_failed)
        return;
    node->engine->now = now;
    if (engine_next_tick(node->engine) <= now)
        engine_tick(node->engine);
    node->has_failed = !store_turn(node->store);
    if (node->has_failed)
        return;
    list_for_each (link, &node->peers)
        deliver(container_of(link, struct peer, link));

    if (node_is(node, CLUSTER_PROMOTED))
        node->has_failed = !store_activate(node->store);
    if (node_is(node, CLUSTER_FENCED)) {
        unload(node);
        load(node, now);
    }
}

nanos node_next_turn(const struct node *node)
{
    if (!node->cluster || node->has_failed)
        return NEVER;
    return earliest(engine_next_tick(node->engine), store_next_turn(node->store));
}

uint64_t node_digest(const struct node *node)
{
    uint64_t digest = 0;
    for (const struct job *job = engine_find_job_from(node->engine, 0); job;
         job = engine_find_job_from(node->engine, job->id + 1)) {
        struct job_status status = job_status(job);
        /* The end of a delay is not recorded. */
        uint64_t facts[] = {job->id, status.state == JOB_DELAYED ? JOB_READY : status.state,
                            status.priority, job->ttr};
        digest = table_hash((struct text){(const char *)facts, sizeof facts}, digest);
        digest =
            table_hash((struct text){(const char *)status.counts, sizeof status.counts}, digest);
        digest = table_hash(job_body(job), table_hash(tube_name(job->tube), digest));
    }
    return digest;
}

static void ignore_wake(struct session *session)
{
}

static void describe(const struct session *session, char address[SESSION_ADDRESS_SIZE])
{
    snprintf(address, SESSION_ADDRESS_SIZE, "peer");
}

void peer_open(struct peer *peer, struct node *node)
{
    static const struct session_host host = {.wake = ignore_wake, .describe = describe};
    if (!session_open(&peer->session, &node->service, &host, ROLE_ADMIN))
        abort();
    peer->node = node;
    peer->reply[peer->reply_length = 0] = '\0';
    list_append(&node->peers, &peer->link);
}

void peer_close(struct peer *peer)
{
    if (!peer->node)
        return;
    session_close(&peer->session);
    list_remove(&peer->link);
    peer->node = NULL;
}

static void feed(struct peer *peer, struct text input)
{
    for (bool has_more_to_do = true; has_more_to_do;)
        input = text_after(input, session_feed(&peer->session, input, false, &has_more_to_do));
    assert(input.length == 0);
}

void peer_say(struct peer *peer, const char *format, ...)
{
    char *command;
    va_list arguments;
    va_start(arguments, format);
    int length = vasprintf(&command, format, arguments);
    va_end(arguments);
    assert(length >= 0);
    command = realloc(command, (size_t)length + 2);
    assert(command);
    command[length] = '\r';
    command[length + 1] = '\n';

    peer->reply[peer->reply_length = 0] = '\0';
    feed(peer, (struct text){command, (size_t)length + 2});
    free(command);
}
