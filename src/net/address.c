#include "net/address.h"

#include "base/number.h"
#include "system/sockets.h"

#include <netdb.h>
#include <netinet/in.h>
#include <stdio.h>
#include <sys/socket.h>
#include <sys/un.h>

void address_write(const struct sockaddr *address, char text[ADDRESS_TEXT_SIZE])
{
    socklen_t length =
        address->sa_family == AF_INET6 ? sizeof(struct sockaddr_in6) : sizeof(struct sockaddr_in);
    char host[ADDRESS_TEXT_SIZE / 2], port[8];

    if (address->sa_family == AF_UNIX)
        snprintf(text, ADDRESS_TEXT_SIZE, "unix:%s",
                 ((const struct sockaddr_un *)address)->sun_path);
    else if (getnameinfo(address, length, host, sizeof host, port, sizeof port,
                         NI_NUMERICHOST | NI_NUMERICSERV) == 0)
        snprintf(text, ADDRESS_TEXT_SIZE, address->sa_family == AF_INET6 ? "[%s]:%s" : "%s:%s",
                 host, port);
    else
        snprintf(text, ADDRESS_TEXT_SIZE, "unknown");
}

void address_of_socket(int fd, char text[ADDRESS_TEXT_SIZE])
{
    struct sockaddr_storage address = {0};
    socklen_t length = sizeof address;
    getsockname(fd, (struct sockaddr *)&address, &length);
    address_write((struct sockaddr *)&address, text);
}

void address_of_peer(int fd, char text[ADDRESS_TEXT_SIZE])
{
    struct sockaddr_storage address = {0};
    socklen_t length = sizeof address;

    getpeername(fd, (struct sockaddr *)&address, &length);
    int pid = address.ss_family == AF_UNIX ? system_peer_pid(fd) : -1;
    if (pid >= 0)
        snprintf(text, ADDRESS_TEXT_SIZE, "unix:pid=%d", pid);
    else
        address_write((struct sockaddr *)&address, text);
}

bool address_split(const char *address, char *host, unsigned *port)
{
    const char *colon = strrchr(address, ':');
    uint64_t number;

    if (!colon || colon == address || colon - address >= ADDRESS_TEXT_SIZE ||
        !number_parse(text_of(colon + 1), UINT16_MAX, &number))
        return false;
    snprintf(host, ADDRESS_TEXT_SIZE, "%.*s", (int)(colon - address), address);
    *port = (unsigned)number;
    return true;
}
