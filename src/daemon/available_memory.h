/* How much memory the process can count on, from which --max-memory takes its default. */
#pragma once

#include <stddef.h>

/* The least of the machine's memory, its cgroup's limits and half of the address space. */
size_t available_memory(void);
