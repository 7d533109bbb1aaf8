/* An HTTP client for the suites about --http. */
#pragma once

#include "faulty_disk.h"

#include <ctype.h>
#include <sys/socket.h>
#include <unistd.h>

struct site {
    struct test_server *server;
    int port;
    const char *headers; /* sent with every request, each ending in CRLF */
};

struct response {
    int status; /* 0 if the connection closed without one */
    const char *head, *body;
};

/* The flags come last, and may hold another --http, in which $PORT is the site's port. */
static inline const char *site_flags(struct site *site, const char *flags)
{
    *site = (struct site){.port = test_port(), .headers = ""};
    setenv("PORT", test_format("%d", site->port), 1);
    return test_format("--http 127.0.0.1:$PORT %s", flags);
}

static inline struct site site_start(const char *flags)
{
    struct site site;
    site.server = test_server_start(site_flags(&site, flags));
    test_server_await_log(site.server, "health checks at");
    return site;
}

static inline struct site with_headers(struct site site, const char *headers)
{
    site.headers = headers;
    return site;
}

static inline struct test_client *dial_site(struct site site)
{
    return dial_address("127.0.0.1", site.port);
}

/* In HTTP/1.0, so that the response is simply all that comes until the connection closes. */
static inline struct test_client *send_request(struct test_client *client, struct site site,
                                               const char *request, const char *body)
{
    const char *text = test_format("%s HTTP/1.0\r\n%sContent-Length: %zu\r\n\r\n%s", request,
                                   site.headers, strlen(body), body);
    send(client->fd, text, strlen(text), MSG_NOSIGNAL); /* a refusal may cut it short */
    return client;
}

static inline struct response read_response(struct test_client *client)
{
    struct timeval patience = {.tv_sec = PATIENCE_SECONDS};
    char *text, piece[65536];
    size_t size;
    FILE *stream = open_memstream(&text, &size);

    setsockopt(client->fd, SOL_SOCKET, SO_RCVTIMEO, &patience, sizeof patience);
    for (ssize_t count; (count = read(client->fd, piece, sizeof piece)) > 0;)
        fwrite(piece, 1, (size_t)count, stream);
    fclose(stream);
    hang_up(client);

    char *gap = strstr(test_keep(text), "\r\n\r\n");
    if (!gap)
        return (struct response){0, "", ""};
    *gap = '\0';
    return (struct response){(int)strtol(strchr(text, ' '), NULL, 10), text, gap + 4};
}

static inline struct response fetch(struct site site, const char *request, const char *body)
{
    return read_response(send_request(dial_site(site), site, request, body));
}

static inline struct response get(struct site site, const char *path)
{
    return fetch(site, test_format("GET %s", path), "");
}

/* The request that runs a line of the protocol. */
static inline const char *command_request(const char *method, const char *line)
{
    char *encoded = repeated('\0', 3 * strlen(line)), *end = encoded;
    for (; *line; line++)
        end += sprintf(end, isalnum((unsigned char)*line) ? "%c" : "%%%02x", (unsigned char)*line);
    return test_format("%s /api/command?line=%s", method, encoded);
}

static inline struct response post(struct site site, const char *line, const char *body)
{
    return fetch(site, command_request("POST", line), body);
}

/* Leaves more waiting for the disk than the log allows, until "write-hangs" is turned off. The
 * server needs -z 8M. */
static inline void congest(struct faulty faulty, struct site site)
{
    enum { SIZE = 8 << 20 };
    struct test_client *producer = dial(faulty.server);

    set_fault(faulty, "write-hangs", true);
    say(producer, "put 0 0 60 %d", SIZE);
    say_bytes(producer, repeated('x', SIZE), SIZE);
    say_bytes(producer, "\r\n", 2);
    AWAIT(strstr(get(site, "/readyz").body, "not keeping up"));
}

#define expect_response(call, wanted_status, part)                                                 \
    do {                                                                                           \
        struct response got = (call);                                                              \
        ck_assert_msg(got.status == (wanted_status), "got %d: %.500s", got.status, got.body);      \
        assert_contains(got.body, part);                                                           \
    } while (0)
