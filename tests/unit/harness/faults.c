#include "faults.h"

void *real_memory_alloc(struct memory *memory, size_t size);
void *real_memory_resize(struct memory *memory, void *block, size_t size, size_t new_size);

static struct faults {
    const struct memory *memory;
    int successes, failures;
    bool has_struck;
} faults;

void faults_start(const struct memory *memory, int successes, int failures)
{
    faults = (struct faults){memory, successes, failures, false};
}

bool faults_stop(void)
{
    faults.memory = NULL;
    return faults.has_struck;
}

static bool strikes(const struct memory *memory)
{
    if (memory != faults.memory || faults.successes-- > 0 || faults.failures-- <= 0)
        return false;
    return faults.has_struck = true;
}

void *memory_alloc(struct memory *memory, size_t size)
{
    return strikes(memory) ? NULL : real_memory_alloc(memory, size);
}

void *memory_resize(struct memory *memory, void *block, size_t size, size_t new_size)
{
    return strikes(memory) ? NULL : real_memory_resize(memory, block, size, new_size);
}
