#include "network.h"

#include "base/number.h"

#include <arpa/inet.h>
#include <netinet/in.h>
#include <stdio.h>
#include <sys/socket.h>

enum { IPV4_BITS = 32, IPV6_BITS = 128 };

static struct in6_addr mapped(struct in_addr address)
{
    struct in6_addr result = {.s6_addr = {[10] = 0xff, [11] = 0xff}};
    memcpy(&result.s6_addr[12], &address, sizeof address);
    return result;
}

static bool has_prefix(const struct network *network, struct in6_addr address)
{
    for (int byte = 0, bits = network->prefix_length; byte < IPV6_BITS / 8; byte++, bits -= 8) {
        if (bits < 8)
            address.s6_addr[byte] &= bits > 0 ? 0xff << (8 - bits) : 0;
    }
    return memcmp(&address, &network->address, sizeof address) == 0;
}

const char *network_parse(struct text text, struct network *network)
{
    struct text address = text_take_until(&text, '/');
    char string[INET6_ADDRSTRLEN + 1];
    struct in_addr ipv4;

    snprintf(string, sizeof string, "%.*s", (int)address.length, address.data);
    bool is_ipv4 = inet_pton(AF_INET, string, &ipv4) == 1;
    if (is_ipv4)
        network->address = mapped(ipv4);
    else if (inet_pton(AF_INET6, string, &network->address) != 1)
        return "is not an IP address or a range such as 10.0.0.0/8";

    uint64_t width = is_ipv4 ? IPV4_BITS : IPV6_BITS, bits = width;
    if (text.length > 0 && !number_parse(text_after(text, 1), width, &bits))
        return is_ipv4 ? "needs 0 to 32 after the slash" : "needs 0 to 128 after the slash";
    network->prefix_length = (int)(IPV6_BITS - width + bits);

    /* 10.1.2.3/8 may be meant as one host or as sixteen million. */
    if (!has_prefix(network, network->address))
        return "has bits set beyond its prefix: give the range's first address, or no prefix";
    return NULL;
}

bool network_contains(const struct network *network, const struct sockaddr *peer)
{
    struct in6_addr address;

    if (peer->sa_family == AF_INET)
        address = mapped(((const struct sockaddr_in *)peer)->sin_addr);
    else if (peer->sa_family == AF_INET6)
        address = ((const struct sockaddr_in6 *)peer)->sin6_addr;
    else
        return false;
    return IN6_IS_ADDR_V4MAPPED(&address) == IN6_IS_ADDR_V4MAPPED(&network->address) &&
           has_prefix(network, address);
}
