#include "programs.h"

#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

static const char *const scripts[LIBRARIES] = {
    [BEANEATER] = "ruby tests/clients/beaneater.rb",
    [PHEANSTALK] = "php tests/clients/pheanstalk.php",
    [JACKD] = "node tests/clients/jackd.js",
};

static const struct {
    const char *console, *work;
} frameworks[FRAMEWORKS] = {
    [LARAVEL] = {"php tests/clients/laravel/artisan.php", "queue:work --queue=mail"},
    [SYMFONY] = {"php tests/clients/symfony/console.php", "messenger:consume mail"},
};

const char *address_of(const struct test_server *server)
{
    return test_format("127.0.0.1:%d", server->port);
}

void expect_status(struct test_run run, int status)
{
    ck_assert_msg(run.status == status, "ended with %d: %.1500s%.1500s", run.status, run.out,
                  run.err);
}

struct test_run library_run(enum library library, const char *scenario, const char *address)
{
    return test_run(NULL, "exec %s %s %s", scripts[library], scenario, address);
}

/* The script talks over a Unix socket, so that a test can drive it as it would a server. */
struct test_client *library_start(enum library library, const char *address)
{
    struct sockaddr_un name = {.sun_family = AF_UNIX};
    int listener = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);

    snprintf(name.sun_path, sizeof name.sun_path, "%s/calls", test_directory());
    ck_assert_int_eq(bind(listener, (struct sockaddr *)&name, sizeof name), 0);
    ck_assert_int_eq(listen(listener, 1), 0);
    struct test_client *puppet = dial_unix(name.sun_path);
    int calls = accept4(listener, NULL, NULL, SOCK_CLOEXEC);

    test_spawn(test_format("exec %s calls %s", scripts[library], address), calls, calls, calls);
    close(calls);
    close(listener);
    return puppet;
}

static void create_file(const struct app *app, const char *name)
{
    ck_assert_int_eq(close(creat(test_format("%s/%s", app->directory, name), 0600)), 0);
}

struct app *app_create(enum framework framework, const char *address)
{
    struct app *app = test_keep(malloc(sizeof *app));

    *app = (struct app){framework, test_directory(), address, frameworks[framework].work};
    create_file(app, "journal");
    return app;
}

static const char *console(const struct app *app, const char *arguments)
{
    return test_format("exec env APP_DIRECTORY=%s QUEUE_ADDRESS=%s %s %s", app->directory,
                       app->address, frameworks[app->framework].console, arguments);
}

struct test_run app_try(const struct app *app, const char *command)
{
    return test_run(NULL, "%s", console(app, command));
}

const char *app_run(const struct app *app, const char *format, ...)
{
    FORMATTED(command, format);
    struct test_run run = app_try(app, command);

    expect_status(run, 0);
    return run.out;
}

const char *app_journal(const struct app *app)
{
    int file = open(test_format("%s/journal", app->directory), O_RDONLY | O_CLOEXEC);
    const char *journal = test_captured(file, NULL);

    close(file);
    return journal;
}

void app_await(const struct app *app, const char *part_of_journal)
{
    AWAIT_MSG(strstr(app_journal(app), part_of_journal), "no '%s' in the journal: %.2000s",
              part_of_journal, app_journal(app));
}

void app_fix(const struct app *app)
{
    create_file(app, "fixed");
}

static void finish(void *thing)
{
    struct worker *worker = thing;

    if (worker->pid)
        worker_kill(worker);
    close(worker->output);
}

struct worker *worker_start(const struct app *app)
{
    struct worker *worker = test_keep(malloc(sizeof *worker));
    int in = test_capture("");

    worker->output = test_capture("");
    worker->pid = test_spawn(console(app, app->worker_command), in, worker->output, worker->output);
    close(in);
    test_defer(finish, worker);
    return worker;
}

int worker_wait(struct worker *worker)
{
    int status = test_wait(worker->pid);

    worker->pid = 0;
    return status;
}

void worker_kill(struct worker *worker)
{
    ck_assert_int_gt(worker->pid, 0);
    kill(worker->pid, SIGKILL);
    int status = worker_wait(worker);
    ck_assert_msg(status == 128 + SIGKILL, "the worker had ended with %d: %.3000s", status,
                  worker_output(worker));
}

const char *worker_output(const struct worker *worker)
{
    return test_captured(worker->output, NULL);
}
