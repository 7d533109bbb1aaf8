/* Starts other people's clients, unmodified: three libraries, and the workers of two frameworks.
 * They are given an address, as HOST:PORT, so a test may point them at any server that it runs. */
#pragma once

#include "support/script.h"

const char *address_of(const struct test_server *server);

enum library { BEANEATER, PHEANSTALK, JACKD, LIBRARIES };

/* Runs one scenario of the library's script to its end:
 *     tour  uses the whole protocol, and checks the results;
 *     close Pheanstalk only: drops a connection that holds a job, and looks from another;
 *     work  prints each body from the tube `mail` until none is ready, and dies with status 70,
 *           still holding the job, on the body "poison". */
struct test_run library_run(enum library library, const char *scenario, const char *address);

/* Starts the script as a puppet. Each line that it is told, such as "use mail", or "put 5" for a
 * job of five bytes, is one call of the library. It answers "returned", with the value if that is
 * an id or a name, or "raised ERROR". After "new-client", which has no answer, the next call is
 * the first of a new connection. */
struct test_client *library_start(enum library library, const char *address);

enum framework { LARAVEL, SYMFONY, FRAMEWORKS };

/* An application with its framework's default settings, whose workers serve the tube `mail`.
 * task.php says what its jobs do, which depends on their names. */
struct app {
    enum framework framework;
    const char *directory;
    /* These may be changed, for the processes that start later. */
    const char *address, *worker_command;
};

struct app *app_create(enum framework framework, const char *address);

/* Runs a command of the application's console, which must succeed, and returns its output:
 *     send TUBE NAME... [--tries=N]   dispatches a job for each name; the option is Laravel's
 *     size TUBE                       prints Laravel's Queue::size() */
const char *app_run(const struct app *app, const char *format, ...) PRINTF_LIKE(2);
/* The same, for a command that may fail. */
struct test_run app_try(const struct app *app, const char *command);

/* What the jobs have done so far, a line each: "started NAME", "finished NAME" or, when Laravel
 * gives up on one, "failed NAME". */
const char *app_journal(const struct app *app);
void app_await(const struct app *app, const char *part_of_journal);

/* Ends the faults that task.php describes. */
void app_fix(const struct app *app);

struct worker {
    pid_t pid; /* 0 once it has ended */
    int output;
};

/* Starts `queue:work` or `messenger:consume`. It is killed when the test ends. */
struct worker *worker_start(const struct app *app);
void worker_kill(struct worker *worker);

/* Waits for the worker to end, and returns its status as in `struct test_run`. */
int worker_wait(struct worker *worker);
const char *worker_output(const struct worker *worker);

void expect_status(struct test_run run, int status);
