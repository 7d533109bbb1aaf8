/* The first half of a connection's turn: reading its socket, and running its commands. */
#pragma once

#include "connection.h"

/* Reads some of the connections that are READY, without running them, if that saves time. */
void receive_ahead(struct pool *pool);

/* Takes a connection that is READY or HUNG_UP, and moves it on. False if it only read, because
 * others have hung up; it is then first in line after them. */
bool receive_and_run(struct connection *connection);

/* Whether more input could be run, or else kept. */
bool receive_has_room(const struct connection *connection);
