/* Connections that have yet to finish their TLS handshake, or to gain a role. They get a few
 * seconds and a few replies, and are the first to go when room is short. */
#pragma once

#include "base/list.h"

#include <ev.h>

enum { STRANGERS_MAX = 4096 };

struct connection;
struct server;

struct strangers {
    struct list oldest_first;
    int count;
    ev_timer timer;
};

void strangers_start(struct server *server);
void strangers_stop(struct server *server);

/* False if memory ran out. */
bool strangers_add(struct server *server, struct connection *connection);
/* Harmless on a connection that is no stranger. */
void strangers_remove(struct server *server, struct connection *connection);

/* Counts the replies that are about to be sent, and ends the session if they add up to too much. */
void strangers_charge(struct connection *connection);

/* Closes some of those whose time is up. */
void strangers_expire(struct server *server);
/* False if there is none. */
bool strangers_close_oldest(struct server *server, const char *cause);
