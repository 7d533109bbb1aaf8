/* The daemon's main function: starts each part in order, runs the event loop, handles the signals,
 * and shuts down. */
#include "base/buffer.h"
#include "base/log.h"
#include "dead_letter_log.h"
#include "net/server.h"
#include "options.h"
#include "policy_file.h"
#include "process.h"
#include "security.h"
#include "sockets.h"
#include "storage.h"
#include "system/sockets.h"
#include "systemd.h"
#include "web.h"

#include <inttypes.h>
#include <stdlib.h>
#include <unistd.h>

enum {
    EXIT_USAGE = 2,
    /* Descriptors that clients may not use up. */
    DESCRIPTORS_FOR_PROCESS = 12 + SERVER_MAX_LINGERING,
    DESCRIPTORS_FOR_LOG = 32,
};

struct daemon {
    struct options options;
    struct identity identity;
    struct memory memory;
    struct service service;
    struct security security;
    struct sockets sockets;
    struct policy_file policy_file;
    struct dead_letter_log dead_letter_log;

    /* Each is NULL until it has started. */
    struct ev_loop *loop;
    struct engine *engine;
    struct storage *storage;
    struct server *server;
    struct web *web;

    ev_signal terminate, interrupt, drain, reload;
};

static void on_stop_signal(struct ev_loop *loop, ev_signal *watcher, int events)
{
    ev_break(loop, EVBREAK_ALL);
}

static void on_drain_signal(struct ev_loop *loop, ev_signal *watcher, int events)
{
    container_of(watcher, struct daemon, drain)->service.draining = true;
    log_line("draining: new jobs are refused");
}

static void on_reload_signal(struct ev_loop *loop, ev_signal *watcher, int events)
{
    struct daemon *daemon = container_of(watcher, struct daemon, reload);
    const struct options *options = &daemon->options;

    if (!options->token_file && !options->tls.certificate && !options->policy_file)
        log_line("nothing to reload: there is no --token-file, --tls-cert or --policy-file");
    security_reload(&daemon->security);
    server_review_tokens(daemon->server);
    policy_file_reload(&daemon->policy_file);
}

/* These files were read as root, before -u took effect. */
static void warn_if_not_reloadable(const struct options *options)
{
    const char *paths[] = {options->token_file, options->tls.certificate, options->tls.key,
                           options->tls.client_ca};

    for (size_t i = 0; options->user && i < sizeof paths / sizeof *paths; i++) {
        if (paths[i] && access(paths[i], R_OK) != 0)
            log_line("warning: %s cannot read %s, so SIGHUP will not reload it", options->user,
                     paths[i]);
    }
}

static bool start_loop(struct daemon *daemon)
{
    daemon->loop = ev_loop_new(EVFLAG_NOENV | system_event_backends());
    if (!daemon->loop) {
        log_line("cannot start the event loop");
        return false;
    }
    ev_signal_init(&daemon->terminate, on_stop_signal, SIGTERM);
    ev_signal_init(&daemon->interrupt, on_stop_signal, SIGINT);
    ev_signal_init(&daemon->drain, on_drain_signal, SIGUSR1);
    ev_signal_init(&daemon->reload, on_reload_signal, SIGHUP);
    ev_signal_start(daemon->loop, &daemon->terminate);
    ev_signal_start(daemon->loop, &daemon->interrupt);
    ev_signal_start(daemon->loop, &daemon->drain);
    ev_signal_start(daemon->loop, &daemon->reload);
    return true;
}

static uint64_t choose_max_connections(const struct daemon *daemon, uint64_t descriptors)
{
    const struct options *options = &daemon->options;
    uint64_t kept = DESCRIPTORS_FOR_PROCESS + (uint64_t)daemon->sockets.set.count +
                    (options->log_directory ? DESCRIPTORS_FOR_LOG : 0) +
                    web_descriptors(daemon->web);
    uint64_t allowed = descriptors > kept ? descriptors - kept : 1;

    if (options->max_connections > allowed)
        log_line("the descriptor limit allows only %" PRIu64 " connections", allowed);
    return options->max_connections > 0 && options->max_connections < allowed
               ? options->max_connections
               : allowed;
}

static bool start_engine(struct daemon *daemon)
{
    const struct options *options = &daemon->options;

    /* The last quarter is for what workers need to drain a full queue, and for the kernel. */
    daemon->memory.limit =
        options->max_memory ? options->max_memory : process_available_memory() / 4 * 3;
    daemon->engine = engine_new(&daemon->memory, clock_now(), process_random());
    if (!daemon->engine) {
        log_line("cannot start: out of memory");
        return false;
    }

    service_init(&daemon->service, daemon->engine);
    daemon->service.max_job_size = (uint32_t)options->max_job_size;
    daemon->service.facts = process_describe(&daemon->identity);
    daemon->service.facts.log_file_size = options->log_file_size;
    return true;
}

static bool start_storage(struct daemon *daemon)
{
    if (!daemon->options.log_directory)
        return true;
    daemon->storage = storage_start(daemon->loop, daemon->engine, &daemon->options);
    return daemon->storage;
}

static bool start_policies(struct daemon *daemon)
{
    const struct options *options = &daemon->options;

    if (daemon->loop)
        dead_letter_log_start(&daemon->dead_letter_log, daemon->loop, daemon->engine);
    daemon->policy_file = (struct policy_file){
        .path = options->policy_file, .engine = daemon->engine, .is_quiet = options->only_checks};
    enum result result = policy_file_load(&daemon->policy_file);
    /* A log that fills the memory can only be emptied by a server that starts. */
    return result != RESULT_REFUSED && (result != RESULT_NO_ROOM || daemon->storage);
}

static bool start_server(struct daemon *daemon, uint64_t descriptors)
{
    struct server_settings settings = {
        .access = daemon->security.access,
        .tls = daemon->security.tls,
        .max_connections = choose_max_connections(daemon, descriptors),
        .spins = !daemon->options.no_spin && process_has_cpu_to_spare(),
        .verbosity = daemon->options.verbosity,
    };
    daemon->service.facts.max_connections = settings.max_connections;
    daemon->server = server_start(daemon->loop, &daemon->service, &daemon->sockets.set, settings);
    return daemon->server;
}

static void announce(struct daemon *daemon)
{
    const struct options *options = &daemon->options;
    struct buffer line = buffer_new(&daemon->memory);

    sockets_describe(&daemon->sockets, &line);
    if (!options->log_directory)
        buffer_add_string(&line, "; jobs are in memory only (-b DIR keeps them on disk)");
    else if (options->sync_interval == 0)
        buffer_printf(&line, "; jobs are kept on disk in %s, synced before each reply",
                      options->log_directory);
    else if (options->sync_interval == NEVER)
        buffer_printf(&line, "; jobs are kept on disk in %s, never synced", options->log_directory);
    else
        buffer_printf(&line, "; jobs are kept on disk in %s, synced within %" PRIu64 " ms",
                      options->log_directory, options->sync_interval / MILLISECOND);

    log_line("%.*s", (int)buffer_length(&line), buffer_text(&line).data);
    buffer_free(&line);
    web_announce(daemon->web);
}

static bool start(struct daemon *daemon)
{
    const char *user = daemon->options.user;
    uint64_t descriptors = process_raise_descriptor_limit();

    /* Sockets come first: they may need root, and clients can queue while the log is read. */
    return start_loop(daemon) && security_load(&daemon->security, &daemon->options) &&
           sockets_open(&daemon->sockets, &daemon->options) &&
           web_open(&daemon->web, &daemon->options) && (!user || process_become(user)) &&
           start_engine(daemon) && start_storage(daemon) && start_policies(daemon) &&
           start_server(daemon, descriptors) &&
           web_start(daemon->web, daemon->loop, &daemon->service, &daemon->security);
}

/* For --check. Opens no socket and no log, so it can run beside the server itself. */
static bool check(struct daemon *daemon)
{
    return security_load(&daemon->security, &daemon->options) &&
           security_is_current(&daemon->security) && start_engine(daemon) && start_policies(daemon);
}

/* Also cleans up after a start that failed part of the way. False if the log could not be synced.
 */
static bool stop(struct daemon *daemon)
{
    /* The log closes first, so that it does not record the jobs of closing connections as failed.
     */
    bool is_stored = !daemon->storage || storage_stop(daemon->storage);
    web_stop(daemon->web);
    if (daemon->server && is_stored)
        server_finish(daemon->server);
    if (daemon->server)
        server_stop(daemon->server);
    if (daemon->dead_letter_log.loop)
        dead_letter_log_stop(&daemon->dead_letter_log, daemon->engine);
    listen_close(&daemon->sockets.set);
    security_free(&daemon->security);
    if (daemon->engine)
        engine_free(daemon->engine);
    if (daemon->loop) {
        ev_signal_stop(daemon->loop, &daemon->terminate);
        ev_signal_stop(daemon->loop, &daemon->interrupt);
        ev_signal_stop(daemon->loop, &daemon->drain);
        ev_signal_stop(daemon->loop, &daemon->reload);
        ev_loop_destroy(daemon->loop);
    }
    return is_stored;
}

int main(int argc, char **argv)
{
    struct daemon daemon = {0};

    enum options_outcome outcome = options_parse(&daemon.options, argc, argv);
    if (outcome != OPTIONS_RUN)
        return outcome == OPTIONS_DONE ? EXIT_SUCCESS : EXIT_USAGE;

    process_prepare();
    memory_init(&daemon.memory, SIZE_MAX);
    bool started = daemon.options.only_checks ? check(&daemon) : start(&daemon);
    if (started && !daemon.options.only_checks) {
        warn_if_not_reloadable(&daemon.options);
        announce(&daemon);
        systemd_notify("READY=1");
        ev_run(daemon.loop, 0);
        systemd_notify("STOPPING=1");
    }
    bool stopped = stop(&daemon);
    memory_destroy(&daemon.memory);
    return started && stopped ? EXIT_SUCCESS : EXIT_FAILURE;
}
