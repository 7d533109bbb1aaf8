/* Fills the server's memory and its disk in turn. Puts must be refused, and later resume. */
#pragma once

#include "clients.h"

enum { MAX_MEMORY = 12 << 20 };

struct shortage {
    const char *switches; /* the directory that disk-faults.so looks in */
    enum { CALM, FILLING, FULL, EMPTYING } phase;
    bool is_of_disk;
    int steps_left;
    int memory_fills, disk_fills;
};

/* To be called ten times a second while the clients run. */
void shortage_step(struct shortage *shortage, struct soak *soak, struct test_client *observer);
