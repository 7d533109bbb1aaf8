/* A buffered, non-blocking connection over TCP, a Unix socket or TLS. For one thread only. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <sys/socket.h>

struct address {
    /* "127.0.0.1:11300" or "unix:PATH" */
    const char *text;
    struct sockaddr_storage socket;
    socklen_t size;
    /* If set, connections speak TLS and trust this file. */
    const char *certificate;
    bool resumes_sessions;
};

/* Keeps `text`. */
struct address address_parse(const char *text);
/* A blocking socket without TLS, or -1 with errno set. */
int address_connect(const struct address *address);

/* The bytes in [start, end) are waiting to be sent, or to be used. */
struct bytes {
    char *memory, *start, *end, *limit;
};

static inline size_t bytes_size(const struct bytes *bytes)
{
    return (size_t)(bytes->end - bytes->start);
}

/* Returns `end`, with room for `size` bytes after it. May move the contents. */
char *bytes_room(struct bytes *bytes, size_t size);
/* Lends the memory, if nothing is left in it, to the next that needs room. One buffer then serves
 * most connections and stays in the cache. */
void bytes_recycle(struct bytes *bytes);

struct wire {
    int fd;
    struct tls *tls;
    struct bytes in, out;
};

struct wire wire_open(const struct address *address);
/* Takes over a connected socket. */
struct wire wire_adopt(int fd);
void wire_close(struct wire *wire);
/* Sends what it can of `out`; true if that was all. */
bool wire_send(struct wire *wire);
/* Adds to `in` what has arrived, if anything; false once the other side has closed. */
bool wire_receive(struct wire *wire);
