#include "support/scope.h"

#include <errno.h>
#include <ftw.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

struct deferred {
    void (*undo)(void *);
    void *thing;
    struct deferred *older;
};

static struct deferred *newest;

/* Check runs each test in a process of its own, which calls exit only if the test passed. */
static void undo_all(void)
{
    while (newest) {
        struct deferred entry = *newest;
        free(newest);
        newest = entry.older;
        entry.undo(entry.thing);
    }
}

void test_defer(void (*undo)(void *), void *thing)
{
    static bool registered;
    struct deferred *entry = malloc(sizeof *entry);

    if (!entry || (!registered && atexit(undo_all) != 0))
        abort();
    registered = true;
    *entry = (struct deferred){undo, thing, newest};
    newest = entry;
}

void *test_keep(void *memory)
{
    if (!memory)
        ck_abort_msg("out of memory");
    test_defer(free, memory);
    return memory;
}

char *test_vformat(const char *format, va_list arguments)
{
    char *text;
    return test_keep(vasprintf(&text, format, arguments) < 0 ? NULL : text);
}

char *test_format(const char *format, ...)
{
    FORMATTED(text, format);
    return text;
}

static int remove_entry(const char *path, const struct stat *status, int type, struct FTW *place)
{
    (void)status, (void)type, (void)place;
    return remove(path);
}

static void remove_tree(void *path)
{
    nftw(path, remove_entry, 16, FTW_DEPTH | FTW_PHYS);
}

const char *test_directory(void)
{
    const char *parent = getenv("TMPDIR");
    char *path = test_format("%s/beanstalkd-test-XXXXXX", parent ? parent : "/tmp");

    ck_assert_msg(mkdtemp(path), "%s: %s", path, strerror(errno));
    test_defer(remove_tree, path);
    return path;
}

double test_now(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

void test_sleep(double seconds)
{
    time_t whole = (time_t)seconds;
    struct timespec left = {whole, (long)((seconds - (double)whole) * 1e9)};

    while (nanosleep(&left, &left) != 0 && errno == EINTR)
        continue;
}
