/* Socket addresses as text. */
#pragma once

#include <stdbool.h>
#include <sys/socket.h>

enum { ADDRESS_TEXT_SIZE = 128 };

/* Write "127.0.0.1:11300", "[::1]:11300" or "unix:PATH". The peer of a Unix socket has no path, and
 * is given as "unix:pid=N". */
void address_write(const struct sockaddr *address, char text[ADDRESS_TEXT_SIZE]);
void address_of_socket(int fd, char text[ADDRESS_TEXT_SIZE]);
void address_of_peer(int fd, char text[ADDRESS_TEXT_SIZE]);

/* Splits "HOST:PORT" or "[HOST]:PORT". `host` has room for ADDRESS_TEXT_SIZE bytes. */
bool address_split(const char *address, char *host, unsigned *port);
