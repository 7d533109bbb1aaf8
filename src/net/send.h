/* The second half of a connection's turn: sending its replies, and choosing what it waits for. */
#pragma once

#include "connection.h"

/* Moves the connection on, or closes it. */
void send_replies(struct connection *connection);
