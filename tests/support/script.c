#include "support/script.h"

#include <errno.h>
#include <netdb.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

/* Unlike ck_assert, costs no system call when it holds. */
#define REQUIRE(client, condition, format, ...)                                                    \
    if (!(condition))                                                                              \
    ck_abort_msg("after '%s': " format, (client)->said, __VA_ARGS__)

void hang_up(struct test_client *client)
{
    if (client->fd >= 0)
        close(client->fd);
    client->fd = -1;
}

static void finish(void *thing)
{
    struct test_client *client = thing;

    hang_up(client);
    free(client->reply);
    free(client);
}

static bool try_connect(struct test_client *client, const struct sockaddr *address, socklen_t size)
{
    struct timeval patience = {.tv_sec = PATIENCE_SECONDS};

    hang_up(client);
    client->fd = socket(address->sa_family, SOCK_STREAM | SOCK_CLOEXEC, 0);
    setsockopt(client->fd, SOL_SOCKET, SO_RCVTIMEO, &patience, sizeof patience);
    setsockopt(client->fd, SOL_SOCKET, SO_SNDTIMEO, &patience, sizeof patience);
    setsockopt(client->fd, IPPROTO_TCP, TCP_NODELAY, &(int){1}, sizeof(int));
    return connect(client->fd, address, size) == 0;
}

static struct test_client *dial_socket(const struct sockaddr *address, socklen_t size)
{
    struct test_client *client = calloc(1, sizeof *client);

    ck_assert_ptr_nonnull(client);
    client->fd = -1;
    test_defer(finish, client);
    AWAIT_MSG(try_connect(client, address, size), "cannot connect: %s", strerror(errno));
    return client;
}

struct test_client *dial_address(const char *numeric_host, int port)
{
    struct addrinfo *found, hints = {.ai_flags = AI_NUMERICHOST, .ai_socktype = SOCK_STREAM};

    ck_assert_int_eq(getaddrinfo(numeric_host, test_format("%d", port), &hints, &found), 0);
    struct test_client *client = dial_socket(found->ai_addr, found->ai_addrlen);
    freeaddrinfo(found);
    return client;
}

struct test_client *dial_unix(const char *path)
{
    struct sockaddr_un address = {.sun_family = AF_UNIX};

    snprintf(address.sun_path, sizeof address.sun_path, "%s", path);
    return dial_socket((struct sockaddr *)&address, sizeof address);
}

struct test_client *dial(const struct test_server *server)
{
    return dial_address("127.0.0.1", server->port);
}

void say_bytes(struct test_client *client, const void *bytes, size_t size)
{
    for (size_t done = 0; done < size;) {
        ssize_t sent = send(client->fd, (const char *)bytes + done, size - done, MSG_NOSIGNAL);
        REQUIRE(client, sent > 0, "cannot send: %s", strerror(errno));
        done += sent;
    }
}

void say(struct test_client *client, const char *format, ...)
{
    FORMATTED(text, format);
    const char *line = test_format("%s\r\n", text);

    snprintf(client->said, sizeof client->said, "%.*s", (int)strcspn(text, "\r"), text);
    say_bytes(client, line, strlen(line));
}

/* Makes sure that there is input, and returns false if the connection has ended instead. */
static bool fill(struct test_client *client)
{
    if (client->input_start < client->input_end)
        return true;
    ssize_t size = recv(client->fd, client->input, sizeof client->input, 0);
    REQUIRE(client, size >= 0 || errno == ECONNRESET, "no reply: %s", strerror(errno));
    client->input_start = 0;
    client->input_end = size > 0 ? size : 0;
    return size > 0;
}

/* Adds to the reply until it has at least `size` bytes and ends a line. */
static bool extend_reply(struct test_client *client, size_t size)
{
    do {
        if (!fill(client))
            return false;
        const char *start = client->input + client->input_start;
        size_t available = client->input_end - client->input_start;
        const char *newline = memchr(start, '\n', available);
        size_t count = newline ? (size_t)(newline - start) + 1 : available;
        char *reply = realloc(client->reply, client->reply_size + count + 1);
        if (!reply)
            abort();
        client->reply = reply;
        *(char *)mempcpy(reply + client->reply_size, start, count) = '\0';
        client->reply_size += count;
        client->input_start += count;
    } while (client->reply_size < size || client->reply[client->reply_size - 1] != '\n');
    return true;
}

const char *hear_unless_closed(struct test_client *client)
{
    client->reply_size = 0;
    if (!extend_reply(client, 2))
        return NULL;
    const char *line = client->reply;
    if (test_starts_with(line, "OK ") || test_starts_with(line, "FOUND ") ||
        test_starts_with(line, "RESERVED ")) {
        size_t size = client->reply_size + strtoul(strrchr(line, ' '), NULL, 10) + 2;
        if (!extend_reply(client, size))
            return NULL;
        REQUIRE(client, client->reply_size == size, "wrong body size: %.2000s", client->reply);
    }
    client->reply_size -= 2;
    REQUIRE(client, client->reply[client->reply_size] == '\r', "no CRLF: %.2000s", client->reply);
    client->reply[client->reply_size] = '\0';
    return client->reply;
}

const char *hear(struct test_client *client)
{
    const char *reply = hear_unless_closed(client);

    REQUIRE(client, reply, "the connection %s", "closed");
    return reply;
}

void expect(struct test_client *client, const char *reply)
{
    const char *heard = hear(client);

    REQUIRE(client, strcmp(heard, reply) == 0, "expected '%.1500s', got '%.1500s'", reply, heard);
}

void expect_silence(struct test_client *client, double seconds)
{
    struct pollfd readable = {.fd = client->fd, .events = POLLIN};
    bool silent =
        client->input_start == client->input_end && poll(&readable, 1, (int)(seconds * 1000)) == 0;

    REQUIRE(client, silent, "expected silence, got '%.2000s'", hear(client));
}

void expect_closed(struct test_client *client)
{
    REQUIRE(client, !fill(client), "expected a close, got '%.2000s'", hear(client));
}

void ask(struct test_client *client, const char *command, const char *reply)
{
    say(client, "%s", command);
    expect(client, reply);
}

static const char *hear_after(struct test_client *client, const char *prefix)
{
    const char *reply = hear(client);

    REQUIRE(client, test_starts_with(reply, prefix), "expected %s..., got '%.2000s'", prefix,
            reply);
    return reply + strlen(prefix);
}

long put_job(struct test_client *client, const char *body)
{
    say(client, "put 0 0 60 %zu\r\n%s", strlen(body), body);
    return strtol(hear_after(client, "INSERTED "), NULL, 10);
}

void put_jobs(struct test_client *client, int count, int size)
{
    enum { BATCH = 500 };
    const char *put = test_format("put 0 0 60 %d\r\n%*s\r\n", size, size, "");
    size_t length = strlen(put);
    char *puts = test_keep(malloc(length * (count < BATCH ? count + 1 : BATCH)));

    for (int i = 0; i < BATCH && i < count; i++)
        memcpy(puts + i * length, put, length);
    for (; count > 0; count -= BATCH) {
        int batch = count < BATCH ? count : BATCH;
        say_bytes(client, puts, batch * length);
        while (batch-- > 0)
            hear_after(client, "INSERTED ");
    }
}

const char *ask_body(struct test_client *client, const char *command)
{
    say(client, "%s", command);
    return strchr(hear_after(client, "OK "), '\n') + 1;
}

const char *ask_field(struct test_client *client, const char *command, const char *key)
{
    const char *body = ask_body(client, command), *label = test_format("%s: ", key);

    for (const char *line = strchr(body, '\n'); line; line = strchr(line, '\n')) {
        line += strspn(line, "\n -");
        if (test_starts_with(line, label)) {
            line += strlen(label);
            return test_keep(strndup(line, strcspn(line, "\n")));
        }
    }
    ck_abort_msg("no '%s' in the reply to '%s': %.2000s", key, command, body);
    return NULL;
}

long ask_number(struct test_client *client, const char *command, const char *key)
{
    char *end;
    const char *value = ask_field(client, command, key);
    long number = strtol(value, &end, 10);

    REQUIRE(client, end > value && *end == '\0', "%s is '%s', not a number", key, value);
    return number;
}

void expect_field(struct test_client *client, const char *command, const char *key,
                  const char *value)
{
    const char *found = ask_field(client, command, key);

    REQUIRE(client, strcmp(found, value) == 0, "%s is '%s', not '%s'", key, found, value);
}

void await_field(struct test_client *client, const char *command, const char *key,
                 const char *value)
{
    AWAIT_MSG(strcmp(ask_field(client, command, key), value) == 0,
              "'%s' keeps showing %s: %s, not %s", command, key, ask_field(client, command, key),
              value);
}
