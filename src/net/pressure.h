/* Keeps the memory that connections take within bounds, whatever their peers do.
 *
 * Back-pressure comes first. From half of the buffers' budget on, connections are read and answered
 * in small pieces, and only one long reply is made at a time; the session and receive.c see to
 * that. But what a stalled peer already holds comes back only by closing it, and enough peers with
 * a little each still add up. This file does that closing, and only while others need the memory.
 */
#pragma once

#include "connection.h"

/* Whether one more connection would stay within bounds. */
bool pressure_admits_connection(const struct pool *pool);

/* If stalled connections hold most of the budget, closes some now. Quick if they do not. */
void pressure_relieve(struct pool *pool);

/* To be called once a second. Closes those that have held up others for a few seconds. */
void pressure_close_overdue(struct pool *pool);
