#include "support/process.h"

#include <dirent.h>
#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

/* musl and older glibc have no closefrom. */
static void close_the_rest_on_exec(void)
{
    DIR *list = opendir("/proc/self/fd");

    for (struct dirent *entry; list && (entry = readdir(list));) {
        int fd = (int)strtol(entry->d_name, NULL, 10);
        if (fd > STDERR_FILENO)
            fcntl(fd, F_SETFD, FD_CLOEXEC);
    }
    if (list)
        closedir(list);
}

pid_t test_spawn(const char *command, int in, int out, int err)
{
    pid_t parent = getpid();
    pid_t child = fork();

    ck_assert_int_ge(child, 0);
    if (child > 0)
        return child;
    if (prctl(PR_SET_PDEATHSIG, SIGKILL) == 0 && getppid() == parent &&
        setenv("BUILD", "build", false) == 0 && dup2(in, STDIN_FILENO) >= 0 &&
        dup2(out, STDOUT_FILENO) >= 0 && dup2(err, STDERR_FILENO) >= 0) {
        close_the_rest_on_exec();
        execl("/bin/sh", "sh", "-c", command, (char *)NULL);
    }
    _exit(127);
}

int test_wait(pid_t pid)
{
    int status = 0;

    AWAIT_MSG(waitpid(pid, &status, WNOHANG) == pid, "process %d does not end", pid);
    return WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
}

int test_capture(const char *text)
{
    int file = memfd_create("capture", MFD_CLOEXEC);

    ck_assert_int_ge(file, 0);
    ck_assert_int_eq(pwrite(file, text, strlen(text), 0), strlen(text));
    ck_assert_int_eq(fcntl(file, F_SETFL, O_APPEND), 0);
    return file;
}

const char *test_captured(int file, size_t *size)
{
    struct stat status;

    ck_assert_int_eq(fstat(file, &status), 0);
    char *text = test_keep(calloc(status.st_size + 1, 1));
    ck_assert_int_eq(pread(file, text, status.st_size, 0), status.st_size);
    if (size)
        *size = status.st_size;
    return text;
}

struct test_run test_run(const char *input, const char *format, ...)
{
    FORMATTED(command, format);
    int in = test_capture(input ? input : ""), out = test_capture(""), err = test_capture("");
    struct test_run run = {.status = test_wait(test_spawn(command, in, out, err))};

    run.out = test_captured(out, &run.out_size);
    run.err = test_captured(err, NULL);
    close(in);
    close(out);
    close(err);
    return run;
}

const char *test_run_patiently(const char *command)
{
    int out = test_capture(""), err = test_capture(""), status = -1;

    waitpid(test_spawn(command, STDIN_FILENO, out, err), &status, 0);
    ck_assert_msg(status == 0, "'%.300s' failed: %.2000s", command, test_captured(err, NULL));
    const char *output = test_captured(out, NULL);
    close(out);
    close(err);
    return output;
}
