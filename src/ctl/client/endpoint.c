/* Parses a server's address, loads the token, and connects. */
#include "endpoint.h"

#include "../util/fail.h"
#include "../util/lines.h"
#include "../util/value.h"
#include "../util/wait.h"
#include "system/sockets.h"

#include <errno.h>
#include <fcntl.h>
#include <netdb.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

enum { DEFAULT_PORT = 11300 };

static bool parse_host_and_port(struct endpoint *endpoint, struct text rest)
{
    bool bracketed = text_skip(&rest, "[");
    struct text host = text_take_until(&rest, bracketed ? ']' : ':');
    uint64_t port = DEFAULT_PORT;

    if ((bracketed && !text_skip(&rest, "]")) || host.length >= sizeof endpoint->host)
        return false;
    if (rest.length > 0 && !(text_skip(&rest, ":") && number_parse(rest, UINT16_MAX, &port)))
        return false;
    if (host.length == 0)
        host = text_of("127.0.0.1");
    snprintf(endpoint->host, sizeof endpoint->host, "%.*s", TEXT_ARGS(host));
    snprintf(endpoint->port, sizeof endpoint->port, "%hu", (uint16_t)port);
    snprintf(endpoint->name, sizeof endpoint->name, bracketed ? "[%.*s]:%hu" : "%.*s:%hu",
             TEXT_ARGS(host), (uint16_t)port);
    return port > 0;
}

bool endpoint_parse(struct endpoint *endpoint, const char *address)
{
    struct text rest = text_of(address);

    if (text_skip(&rest, "unix:")) {
        endpoint->path = rest.data;
        snprintf(endpoint->name, sizeof endpoint->name, "%s", address);
        return rest.length > 0 && rest.length < sizeof((struct sockaddr_un){0}.sun_path);
    }
    if (text_skip(&rest, "tls:"))
        endpoint->tls = true;
    return rest.length > 0 && parse_host_and_port(endpoint, rest);
}

static void set_token(struct endpoint *endpoint, struct text token, const char *source)
{
    bool one_word = token.length < TOKEN_SIZE;
    for (size_t i = 0; i < token.length; i++) {
        if ((unsigned char)token.data[i] > '~')
            fail("%s has a character that is not plain ASCII, such as a no-break space", source);
        one_word &= token.data[i] > ' ';
    }
    if (!one_word)
        fail("%s must hold the token alone, as one word of under %d bytes", source, TOKEN_SIZE);
    snprintf(endpoint->token, sizeof endpoint->token, "%.*s", TEXT_ARGS(token));
}

static void read_token(struct endpoint *endpoint, const char *file)
{
    int fd = open(file, O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        fail("cannot read %s: %s", file, error_text(errno));

    struct memory memory;
    memory_init(&memory, SIZE_MAX);
    struct lines lines = lines_new(&memory, fd, TOKEN_SIZE);
    struct text line;
    while (!endpoint->token[0] && !lines_ended(&lines)) {
        if (!lines_take(&lines, &line))
            lines_fill(&lines);
        else if (!text_starts_with(text_trim(line), text_of("#")))
            set_token(endpoint, text_trim(line), file);
    }
    if (lines.error)
        fail("cannot read %s: %s", file, lines.error);
    if (!endpoint->token[0])
        fail("%s holds no token", file);
    lines_free(&lines);
    memory_destroy(&memory);
    close(fd);
}

void endpoint_load_token(struct endpoint *endpoint, const char *file)
{
    const char *token = getenv("BEANSTALKD_TOKEN");
    if (file)
        read_token(endpoint, file);
    else if (token)
        set_token(endpoint, text_trim(text_of(token)), "$BEANSTALKD_TOKEN");
}

static int connect_to(const struct sockaddr *address, socklen_t size, nanos timeout,
                      const char **reason)
{
    int fd = system_socket(address->sa_family);
    int error = fd >= 0 && connect(fd, address, size) == 0 ? 0 : errno;

    if (error == EINPROGRESS &&
        (!descriptor_wait(fd, POLLOUT, timeout) ||
         getsockopt(fd, SOL_SOCKET, SO_ERROR, &error, &(socklen_t){sizeof error}) != 0))
        error = errno;
    if (error == 0)
        return fd;
    if (fd >= 0)
        close(fd);
    *reason = error_text(error);
    return -1;
}

static int connect_tcp(const struct endpoint *endpoint, const char **reason)
{
    struct addrinfo hints = {.ai_socktype = SOCK_STREAM, .ai_flags = AI_NUMERICSERV}, *found;
    int error = getaddrinfo(endpoint->host, endpoint->port, &hints, &found);
    if (error) {
        *reason = gai_strerror(error);
        return -1;
    }
    int fd = -1;
    for (const struct addrinfo *each = found; each && fd < 0; each = each->ai_next)
        fd = connect_to(each->ai_addr, each->ai_addrlen, endpoint->timeout, reason);
    freeaddrinfo(found);
    if (fd >= 0)
        setsockopt(fd, IPPROTO_TCP, TCP_NODELAY, &(int){1}, sizeof(int));
    return fd;
}

int endpoint_connect(const struct endpoint *endpoint, const char **reason)
{
    if (!endpoint->path)
        return connect_tcp(endpoint, reason);
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    snprintf(address.sun_path, sizeof address.sun_path, "%s", endpoint->path);
    return connect_to((struct sockaddr *)&address, sizeof address, endpoint->timeout, reason);
}
