/* At the active server, a connection whose client is at a standby. A stream stands in for its
 * socket, and the standby decides its role. */
#pragma once

#include "connection.h"

struct frame;
struct link;

/* The `on_frame` of its stream. */
void remote_on_frame(void *owner, const struct frame *frame);

/* What a read and a write of its socket would be. */
struct read_result remote_read(struct connection *connection, char *to, size_t size);
ssize_t remote_send(struct connection *connection, const struct iovec *vectors, int count);
bool remote_is_readable(const struct connection *connection);

/* The session waits until the standby has checked the token. */
void remote_check_token(struct connection *connection, struct text token);

/* Ends the sessions of all that a link carries. Their jobs stay reserved. */
void remote_end_all(struct link *link);
