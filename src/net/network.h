/* Ranges of IP addresses. */
#pragma once

#include "base/text.h"

#include <netinet/in.h>

/* IPv4 is held in its mapped form, ::ffff:a.b.c.d, so that either spelling matches either peer. */
struct network {
    struct in6_addr address;
    int prefix_length;
};

/* Reads ADDRESS or ADDRESS/BITS. Returns what is wrong with it, or NULL. */
const char *network_parse(struct text text, struct network *network);

/* An IPv6 range, even ::/0, holds no IPv4 peer unless it lies within the mapped addresses. */
bool network_contains(const struct network *network, const struct sockaddr *peer);
