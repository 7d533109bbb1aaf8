#include "wire.h"

#include "tls.h"
#include "util.h"

#include <errno.h>
#include <fcntl.h>
#include <netdb.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <string.h>
#include <sys/un.h>
#include <unistd.h>

enum { READ_SIZE = 256 * 1024 };

static void resolve_unix(struct address *address, const char *path)
{
    struct sockaddr_un *local = (struct sockaddr_un *)&address->socket;
    if (strlen(path) >= sizeof local->sun_path)
        fail("%s: too long for a Unix socket", path);
    local->sun_family = AF_UNIX;
    memcpy(local->sun_path, path, strlen(path));
    address->size = sizeof *local;
}

static void resolve_tcp(struct address *address, const char *host, const char *port)
{
    struct addrinfo *found;
    int error = getaddrinfo(host, port, &(struct addrinfo){.ai_socktype = SOCK_STREAM}, &found);
    if (error)
        fail("%s: %s", address->text, gai_strerror(error));
    memcpy(&address->socket, found->ai_addr, found->ai_addrlen);
    address->size = found->ai_addrlen;
    freeaddrinfo(found);
}

struct address address_parse(const char *text)
{
    struct address address = {.text = text};
    const char *colon = strrchr(text, ':');
    if (!colon)
        fail("%s: expected HOST:PORT or unix:PATH", text);
    if (strncmp(text, "unix:", 5) == 0)
        resolve_unix(&address, text + 5);
    else
        resolve_tcp(&address, string_of("%.*s", (int)(colon - text), text), colon + 1);
    return address;
}

int address_connect(const struct address *address)
{
    int fd = socket(address->socket.ss_family, SOCK_STREAM | SOCK_CLOEXEC, 0);
    if (fd < 0)
        fail_errno("socket");
    if (connect(fd, (const struct sockaddr *)&address->socket, address->size) == 0)
        return fd;
    close(fd);
    return -1;
}

static struct bytes spare;

char *bytes_room(struct bytes *bytes, size_t size)
{
    if (!bytes->memory) {
        *bytes = spare;
        spare = (struct bytes){0};
    }
    if ((size_t)(bytes->limit - bytes->end) >= size)
        return bytes->end;

    size_t used = bytes_size(bytes);
    size_t capacity = (size_t)(bytes->limit - bytes->memory);
    if (bytes->start != bytes->memory)
        memmove(bytes->memory, bytes->start, used);
    if (capacity < used + size) {
        capacity = 2 * (used + size);
        bytes->memory = realloc(bytes->memory, capacity);
        if (!bytes->memory)
            fail("out of memory");
    }
    bytes->start = bytes->memory;
    bytes->limit = bytes->memory + capacity;
    return bytes->end = bytes->memory + used;
}

void bytes_recycle(struct bytes *bytes)
{
    if (bytes_size(bytes))
        return;
    bytes->start = bytes->end = bytes->memory;
    if (!spare.memory) {
        spare = *bytes;
        *bytes = (struct bytes){0};
    }
}

struct wire wire_adopt(int fd)
{
    setsockopt(fd, IPPROTO_TCP, TCP_NODELAY, &(int){1}, sizeof(int));
    fcntl(fd, F_SETFL, O_NONBLOCK);
    return (struct wire){.fd = fd};
}

struct wire wire_open(const struct address *address)
{
    int fd = address_connect(address);
    if (fd < 0)
        fail_errno("cannot connect to %s", address->text);
    struct tls *tls = NULL;
    if (address->certificate) {
        tls = tls_begin(fd, address->certificate, address->resumes_sessions);
        tls_finish(tls);
    }
    struct wire wire = wire_adopt(fd);
    wire.tls = tls;
    return wire;
}

void wire_close(struct wire *wire)
{
    if (wire->tls)
        tls_close(wire->tls);
    close(wire->fd);
    free(wire->in.memory);
    free(wire->out.memory);
    *wire = (struct wire){.fd = -1};
}

bool wire_send(struct wire *wire)
{
    struct bytes *out = &wire->out;
    while (bytes_size(out)) {
        ssize_t sent = wire->tls ? tls_send(wire->tls, out->start, bytes_size(out))
                                 : send(wire->fd, out->start, bytes_size(out), MSG_NOSIGNAL);
        if (sent < 0 && errno == EAGAIN)
            return false;
        if (sent < 0)
            fail_errno("send");
        out->start += sent;
    }
    bytes_recycle(out);
    return true;
}

bool wire_receive(struct wire *wire)
{
    char *room = bytes_room(&wire->in, READ_SIZE);
    ssize_t got =
        wire->tls ? tls_receive(wire->tls, room, READ_SIZE) : recv(wire->fd, room, READ_SIZE, 0);
    if (got > 0)
        wire->in.end += got;
    return got > 0 || (got < 0 && errno == EAGAIN);
}
