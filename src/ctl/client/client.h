/* One connection to a server. Commands are queued, and sent when a reply is wanted, so a caller
 * pipelines by queueing several before it reads any reply. Sending also reads, and so never
 * deadlocks.
 *
 * A failure is kept in `error`, and makes every later call fail until the next client_open. */
#pragma once

#include "../util/value.h"
#include "base/buffer.h"
#include "endpoint.h"

/* Each has all the commands of the one before. */
enum server_version { SERVER_1_X, SERVER_2_0, SERVER_2_1 };

/* What `stats` said when the connection was made. */
struct server {
    enum server_version version;
    bool logged; /* keeps its jobs across a restart */
    uint64_t max_job_size;
    char id[NAME_MAX_LENGTH + 1]; /* new at each start */
};

/* Whether job ids from before a reconnection still mean the same jobs. */
static inline bool server_kept_jobs(const struct server *before, const struct server *now)
{
    return strcmp(before->id, now->id) == 0 || (before->logged && now->logged);
}

struct client {
    const struct endpoint *endpoint;
    int fd;
    struct tls *tls;
    struct buffer input, output;
    nanos timeout;
    int interrupt; /* a descriptor that, once readable, shortens the timeout; or -1 */
    struct server server;
    bool denied;  /* the token is missing or not good enough, so trying again will not help */
    bool hung_up; /* the failure is that the other end closed the connection */
    char error[2 * ERROR_SIZE];
};

/* Valid until the client next reads or flushes. */
struct reply {
    struct text line, word, body;
    uint64_t number; /* what follows the word, or 0 */
};

struct client client_new(const struct endpoint *endpoint, struct memory *memory);
/* Connects afresh, and presents the token. */
bool client_open(struct client *client);
/* Harmless on a client that is not open. */
void client_close(struct client *client);

static inline bool client_failed(const struct client *client)
{
    return client->error[0] != '\0';
}

static inline bool client_has(const struct client *client, enum server_version version)
{
    return client->server.version >= version;
}

/* Long lists are asked about in batches of this many items. A batch takes one round trip, and
 * bounds the replies in memory. */
enum { BATCH_SIZE = 1000 };

/* Where the batch that holds item `index` of `count` ends. */
static inline size_t batch_end(size_t index, size_t count)
{
    return min(count, (index / BATCH_SIZE + 1) * BATCH_SIZE);
}

/* Queues a line and its CRLF. */
__attribute__((format(printf, 2, 3))) void client_queue(struct client *client, const char *format,
                                                        ...);
/* The same for a verb and an id, quickly. */
void client_queue_id(struct client *client, const char *verb, uint64_t id);
/* Queues the data that follows a command's line, and its CRLF. */
void client_queue_data(struct client *client, struct text data);

/* A duration as this server takes it: rounded up to whole seconds for an old one. */
struct seconds {
    char text[NUMBER_MAX_LENGTH + 1];
};
struct seconds client_seconds(const struct client *client, nanos duration);

bool client_flush(struct client *client);

/* On failure the reply is empty. */
bool client_read(struct client *client, struct reply *reply);
/* Reads a reply, and tells whether it starts with `word`. */
bool client_read_is(struct client *client, struct reply *reply, const char *word);
/* The same, but any other reply is a failure of the client. */
bool client_expect(struct client *client, struct reply *reply, const char *word);

/* Notices, without waiting, whether the server has hung up. */
void client_check(struct client *client);

#define JOB_TOO_BIG "the job is bigger than the server allows (see its -z)"

/* What a refusal means, as a static string; NULL for any other reply. */
const char *reply_refusal(const struct reply *reply);
/* Fails the client with this message, unless it has failed already. */
void client_fail(struct client *client, const char *message);
/* Fails the client because of a refusal or an unexpected reply. */
void client_reject(struct client *client, const struct reply *reply);
