#include "exit_thread.h"

#include "system/process.h"

#include <errno.h>
#include <poll.h>
#include <pthread.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

enum { STOPPED_PAUSE_MS = 10 };

struct watch {
    pid_t child;
    int pipe;
};

/* macOS also returns for a child that has only stopped, whatever it is asked. */
static bool await_exit(pid_t child)
{
    siginfo_t info = {0};

    return TEMP_FAILURE_RETRY(waitid(P_PID, (id_t)child, &info, WEXITED | WNOWAIT)) != 0 ||
           info.si_code == CLD_EXITED || info.si_code == CLD_KILLED || info.si_code == CLD_DUMPED;
}

static void *run(void *argument)
{
    struct watch *watch = argument;

    while (!await_exit(watch->child))
        poll(NULL, 0, STOPPED_PAUSE_MS);
    close(watch->pipe);
    free(watch);
    return NULL;
}

int exit_thread_start(pid_t child)
{
    struct watch *watch = malloc(sizeof *watch);
    pthread_t thread;
    int ends[2];

    if (!watch || !system_pipe(ends)) {
        free(watch);
        return -1;
    }
    *watch = (struct watch){child, ends[1]};
    int error = pthread_create(&thread, NULL, run, watch);
    if (!error) {
        pthread_detach(thread);
        return ends[0];
    }
    close(ends[0]);
    close(ends[1]);
    free(watch);
    errno = error;
    return -1;
}
