/* Buffers commands and parses replies, over a socket or TLS. */
#include "client.h"

#include "../util/fail.h"
#include "../util/wait.h"
#include "tls.h"
#include "yaml.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <unistd.h>

enum { READ_SIZE = 64 * 1024, REPLY_LINE_MAX = 1024, BODY_MAX = 1 << 30 };

/* How long a server may stay silent once the user has asked to stop. */
#define INTERRUPTED_TIMEOUT (2 * SECOND)

#define WRONG_PROTOCOL "it does not speak this protocol"

static const struct {
    const char *word, *meaning;
} refusals[] = {
    {"JOB_TOO_BIG", JOB_TOO_BIG},
    {"DRAINING", "the server is draining, and takes no new jobs"},
    {"OUT_OF_MEMORY", "the server or the tube is full"},
    {"INTERNAL_ERROR", "the server had an internal error (see its log)"},
    {"UNKNOWN_COMMAND", "the server lacks this command"},
    {"BAD_FORMAT", "the server did not accept the arguments"},
};

/* Whether the connection's role does not allow the command. */
static bool reply_is_denial(const struct reply *reply)
{
    return text_is(reply->word, "UNAUTHORIZED") ||
           text_is(reply->line, "INTERNAL_ERROR UNAUTHORIZED");
}

const char *reply_refusal(const struct reply *reply)
{
    if (reply_is_denial(reply))
        return "permission denied: this needs a token that allows it, from --token-file or "
               "$BEANSTALKD_TOKEN";
    for (size_t i = 0; i < sizeof refusals / sizeof *refusals; i++) {
        if (text_is(reply->word, refusals[i].word))
            return refusals[i].meaning;
    }
    return NULL;
}

/* Keeps the first failure, which is the cause of any others. Returns false. */
static bool set_error(struct client *client, const char *what, const char *reason)
{
    if (!client_failed(client))
        snprintf(client->error, sizeof client->error, "%s %s: %s", what, client->endpoint->name,
                 reason);
    return false;
}

static bool connection_lost(struct client *client, const char *reason)
{
    return set_error(client, "lost the connection to", reason);
}

void client_fail(struct client *client, const char *message)
{
    if (!client_failed(client))
        snprintf(client->error, sizeof client->error, "%s", message);
}

void client_reject(struct client *client, const struct reply *reply)
{
    const char *meaning = reply_refusal(reply);
    char word[NAME_MAX_LENGTH + 1];

    client->denied |= reply_is_denial(reply);
    if (meaning)
        client_fail(client, meaning);
    name_copy(word, reply->word);
    set_error(client, "unexpected reply from", name_is_valid(reply->word) ? word : WRONG_PROTOCOL);
}

struct client client_new(const struct endpoint *endpoint, struct memory *memory)
{
    return (struct client){.endpoint = endpoint,
                           .fd = -1,
                           .interrupt = -1,
                           .input = buffer_new(memory),
                           .output = buffer_new(memory),
                           .timeout = endpoint->timeout};
}

void client_close(struct client *client)
{
    if (client->tls)
        tls_close(client->tls);
    if (client->fd >= 0)
        close(client->fd);
    client->tls = NULL;
    client->fd = -1;
    buffer_free(&client->input);
    buffer_free(&client->output);
}

/* Whether a send or receive moved any bytes. */
static bool check_transfer(struct client *client, ssize_t count, const char *reason)
{
    if (!client_failed(client))
        client->hung_up = count == 0 || (count < 0 && (errno == ECONNRESET || errno == EPIPE));
    if (count == 0)
        connection_lost(client, "the server closed it");
    else if (count < 0 && errno != EAGAIN)
        connection_lost(client, reason ? reason : error_text(errno));
    return count > 0;
}

static bool receive_some(struct client *client)
{
    const char *reason = NULL;
    char *to = allocated(buffer_reserve(&client->input, READ_SIZE));
    ssize_t count = client->tls ? tls_receive(client->tls, to, READ_SIZE, &reason)
                                : recv(client->fd, to, READ_SIZE, 0);
    if (!check_transfer(client, count, reason))
        return false;
    buffer_commit(&client->input, to + count);
    return true;
}

static bool send_some(struct client *client)
{
    const char *reason = NULL;
    struct text unsent = buffer_text(&client->output);
    ssize_t count = client->tls ? tls_send(client->tls, unsent.data, unsent.length, &reason)
                                : send(client->fd, unsent.data, unsent.length, MSG_NOSIGNAL);
    /* A server that has hung up may have said why, or answered earlier commands. */
    if (count < 0 && errno != EAGAIN) {
        int error = errno;
        while (receive_some(client))
            continue;
        errno = error;
    }
    if (!check_transfer(client, count, reason))
        return false;
    buffer_consume(&client->output, (size_t)count);
    return true;
}

static void wait_for(struct client *client, short events)
{
    if (client_failed(client) ||
        descriptor_wait_unless(client->fd, events, client->timeout, client->interrupt))
        return;
    if (errno == EINTR && client->interrupt >= 0 &&
        descriptor_wait(client->fd, events, INTERRUPTED_TIMEOUT))
        return;
    set_error(client, "no answer from", errno == EINTR ? "interrupted" : error_text(errno));
}

bool client_flush(struct client *client)
{
    if (client->output.failed)
        out_of_memory();
    while (buffer_length(&client->output) > 0 && !client_failed(client)) {
        if (!send_some(client) && !receive_some(client))
            wait_for(client, POLLIN | POLLOUT);
    }
    return !client_failed(client);
}

void client_check(struct client *client)
{
    if (!client_failed(client))
        receive_some(client);
}

void client_queue(struct client *client, const char *format, ...)
{
    char *line;
    va_list arguments;
    va_start(arguments, format);
    int length = vasprintf(&line, format, arguments);
    va_end(arguments);

    buffer_add(&client->output, allocated(length < 0 ? NULL : line), (size_t)length);
    buffer_add_string(&client->output, "\r\n");
    free(line);
}

void client_queue_id(struct client *client, const char *verb, uint64_t id)
{
    buffer_add_string(&client->output, verb);
    buffer_add_string(&client->output, " ");
    buffer_add_number(&client->output, id);
    buffer_add_string(&client->output, "\r\n");
}

void client_queue_data(struct client *client, struct text data)
{
    buffer_add_text(&client->output, data);
    buffer_add_string(&client->output, "\r\n");
}

struct seconds client_seconds(const struct client *client, nanos duration)
{
    struct seconds seconds;
    if (!client_has(client, SERVER_2_0))
        duration = seconds_rounded_up(duration) * SECOND;
    *number_write_seconds(seconds.text, duration) = '\0';
    return seconds;
}

/* Takes a reply out of the input, if a whole one is there. */
static bool take_reply(struct client *client, struct reply *reply)
{
    struct text input = buffer_text(&client->input);
    const char *end = memchr(input.data, '\n', input.length);
    if (!end) {
        if (input.length > REPLY_LINE_MAX)
            connection_lost(client, WRONG_PROTOCOL);
        return false;
    }

    size_t size = (size_t)(end - input.data) + 1;
    struct text rest = {input.data, size - 1 - (size > 1 && end[-1] == '\r')};
    *reply = (struct reply){.line = rest, .body = TEXT("")};
    reply->word = text_take_word(&rest);
    number_parse(text_take_word(&rest), UINT64_MAX, &reply->number);

    bool is_job = text_is(reply->word, "FOUND") || text_is(reply->word, "RESERVED");
    if (is_job || text_is(reply->word, "OK")) {
        uint64_t length = reply->number;
        if ((is_job && !number_parse(rest, BODY_MAX, &length)) || length > BODY_MAX)
            return connection_lost(client, WRONG_PROTOCOL);
        reply->body = (struct text){end + 1, length};
        size += length + 2;
    }
    if (size > input.length)
        return false;
    buffer_consume(&client->input, size);
    return true;
}

bool client_read(struct client *client, struct reply *reply)
{
    /* Replies that arrived before a failure still count. */
    while (!take_reply(client, reply)) {
        if (client_failed(client)) {
            *reply = (struct reply){TEXT(""), TEXT(""), TEXT(""), 0};
            return false;
        }
        if (buffer_length(&client->output) > 0)
            client_flush(client);
        else if (!receive_some(client))
            wait_for(client, POLLIN);
    }
    return true;
}

bool client_read_is(struct client *client, struct reply *reply, const char *word)
{
    return client_read(client, reply) && text_is(reply->word, word);
}

bool client_expect(struct client *client, struct reply *reply, const char *word)
{
    if (client_read_is(client, reply, word))
        return true;
    client_reject(client, reply);
    return false;
}

/* A TLS port drops a plain client, or one without a certificate, with little or no explanation. */
static void add_hint(struct client *client)
{
    const struct endpoint *endpoint = client->endpoint;
    size_t length = strlen(client->error);

    if (!endpoint->path && !(endpoint->tls && endpoint->tls_cert))
        snprintf(client->error + length, sizeof client->error - length, " (does it need %s?)",
                 endpoint->tls ? "--tls-cert" : "--tls");
}

/* A server at its connection limit says so at once, whatever it is asked. */
static bool check_admitted(struct client *client, const struct reply *first)
{
    if (text_is(first->word, "OUT_OF_MEMORY") || text_is(first->word, "TOO_MANY_CONNECTIONS"))
        return set_error(client, "cannot connect to", "it has no room for another connection");
    return true;
}

static bool authenticate(struct client *client)
{
    struct reply reply;

    client_queue(client, "auth %s", client->endpoint->token);
    if (client_read_is(client, &reply, "AUTHENTICATED"))
        return true;
    if (!check_admitted(client, &reply))
        return false;
    if (client_failed(client))
        add_hint(client);
    client->denied = reply_is_denial(&reply);
    return set_error(client, "cannot sign in to",
                     client->denied ? "the token was not accepted" : "the server lacks tokens");
}

static enum server_version version_of(struct text stats)
{
    struct text version = yaml_value(stats, "build-version");

    if (version.length == 0)
        return SERVER_1_X;
    return text_starts_with(version, text_of("2.0.")) ? SERVER_2_0 : SERVER_2_1;
}

static bool identify_server(struct client *client)
{
    struct reply reply;

    client_queue(client, "stats");
    if (client_read_is(client, &reply, "OK")) {
        client->server = (struct server){
            .version = version_of(reply.body),
            .logged = yaml_number(reply.body, "binlog-current-index") > 0,
            .max_job_size = yaml_number(reply.body, "max-job-size"),
        };
        name_copy(client->server.id, yaml_value(reply.body, "id"));
    } else if (reply_is_denial(&reply)) {
        /* Not a failure yet: `ping` needs no token, and the shell's user may type `auth`. */
        client->server = (struct server){.version = SERVER_2_1, .max_job_size = BODY_MAX};
    } else if (check_admitted(client, &reply)) {
        client_reject(client, &reply);
        add_hint(client);
    }
    return !client_failed(client);
}

bool client_open(struct client *client)
{
    const struct endpoint *endpoint = client->endpoint;
    const char *reason = NULL;
    char tls_error[ERROR_SIZE];

    client_close(client);
    client->error[0] = '\0';
    client->denied = client->hung_up = false;
    client->fd = endpoint_connect(endpoint, &reason);
    if (client->fd < 0)
        return set_error(client, "cannot connect to", reason);
    if (endpoint->tls && !(client->tls = tls_open(endpoint, client->fd, tls_error)))
        return set_error(client, "cannot connect to", tls_error);
    return (!endpoint->token[0] || authenticate(client)) && identify_server(client);
}
