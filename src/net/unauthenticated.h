/* The connections that have yet to finish their TLS handshake, or to gain a role. They get a few
 * seconds and a few replies, and are the first to go when room is short. */
#pragma once

#include "engine/engine.h"

enum { UNAUTHENTICATED_MAX = 4096 };

struct connection;

/* One connection's entry. */
struct login {
    struct list link;
    struct connection *connection;
    nanos deadline;
    size_t reply_bytes;
};

struct unauthenticated {
    struct engine *engine; /* for its clock and its memory */
    struct list oldest_first;
    int count;
};

void unauthenticated_init(struct unauthenticated *set, struct engine *engine);

/* NULL if memory ran out. */
struct login *unauthenticated_add(struct unauthenticated *set, struct connection *connection);
/* Frees the entry, if there is one, and clears the pointer. */
void unauthenticated_remove(struct unauthenticated *set, struct login **login);
/* NULL if there is none. */
struct login *unauthenticated_oldest(const struct unauthenticated *set);

/* Counts replies that are about to be sent. False once they add up to too much. */
bool unauthenticated_may_send(struct login *login, size_t size);
