/* The progress line of long commands. */
#include "progress.h"

#include <inttypes.h>
#include <stdio.h>
#include <unistd.h>

#define INTERVAL (200 * MILLISECOND)

struct progress progress_start(const char *what)
{
    nanos now = clock_now();
    return (struct progress){what, now, isatty(STDERR_FILENO) ? now + INTERVAL : NEVER, false};
}

void progress_update(struct progress *progress, uint64_t count, uint64_t total)
{
    nanos now = clock_now();
    char share[32] = "";

    if (now < progress->next_update)
        return;
    if (total > 0 && count <= total)
        snprintf(share, sizeof share, "%" PRIu64 "%%, ", count * 100 / total);
    fprintf(stderr, "%" PRIu64 " %s (%s%.0f a second)\033[K\r", count, progress->what, share,
            (double)count * SECOND / (double)(now - progress->started));
    progress->next_update = now + INTERVAL;
    progress->shown = true;
}

void progress_clear(struct progress *progress)
{
    if (progress->shown)
        fputs("\033[K", stderr);
    progress->shown = false;
}
