/* The daemon's main function: starts each part in order, runs the event loop, handles the signals,
 * and shuts down. */
#include "base/log.h"
#include "failover.h"
#include "system/sockets.h"
#include "systemd.h"

#include <inttypes.h>
#include <stdlib.h>

enum {
    EXIT_USAGE = 2,
    /* Descriptors that clients may not use up. */
    DESCRIPTORS_FOR_PROCESS = 12 + SERVER_MAX_LINGERING,
    DESCRIPTORS_FOR_LOG = 32,
    DESCRIPTORS_FOR_FAILOVER = 16 + SERVER_MAX_LINKS,
};

static void on_stop_signal(struct ev_loop *loop, ev_signal *watcher, int events)
{
    struct daemon *daemon = watcher->data;

    daemon->is_stopping = true;
    ev_break(loop, EVBREAK_ALL);
}

static void on_drain_signal(struct ev_loop *loop, ev_signal *watcher, int events)
{
    struct service *service = &container_of(watcher, struct daemon, drain)->service;

    if (!service_set_draining(service, true)) {
        log_line("SIGUSR1 is ignored by a standby: 'beanstalkctl drain' drains the whole queue");
        return;
    }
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
    if (options->policy_file && service_is_standby(&daemon->service))
        log_line("a standby applies its policy file only when it takes over");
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
    daemon->terminate.data = daemon->interrupt.data = daemon;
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
                    (options->postgres ? DESCRIPTORS_FOR_FAILOVER : 0) +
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
    daemon->engine = daemon_new_engine(&daemon->memory);
    if (daemon->engine)
        daemon_begin_service(daemon, daemon->engine);
    return daemon->engine;
}

static bool start_storage(struct daemon *daemon)
{
    if (!daemon->options.log_directory)
        return true;
    struct storage *storage = daemon->storage = storage_new(daemon->loop);
    return storage &&
           storage_load(storage, daemon->engine,
                        storage_open_directory(storage, &daemon->options, &daemon->memory)) &&
           storage_activate(storage);
}

static bool start_policies(struct daemon *daemon)
{
    enum result result = daemon_load_policies(daemon, daemon->options.only_checks);
    /* A log that fills the memory can only be emptied by a server that starts. */
    return result != RESULT_REFUSED && (result != RESULT_NO_ROOM || daemon->storage);
}

/* False if it could not start, or the log could not be synced. */
static bool run_alone(struct daemon *daemon)
{
    bool has_started = start_engine(daemon) && start_storage(daemon) && start_policies(daemon) &&
                       daemon_start_serving(daemon, (struct server_settings){0});
    if (has_started) {
        daemon_announce(daemon);
        ev_run(daemon->loop, 0);
        systemd_notify("STOPPING=1");
    }

    /* The log closes first, or it would record the jobs of closing connections as failed. */
    bool is_stored = !daemon->storage || storage_close(daemon->storage);
    daemon_stop_serving(daemon, is_stored ? SEND_LAST_REPLIES : DROP_LAST_REPLIES);
    return has_started && is_stored;
}

static bool run(struct daemon *daemon)
{
    const struct options *options = &daemon->options;
    uint64_t descriptors = process_raise_descriptor_limit();
    struct listen_set peer_sockets = {0};

    if (options->log_directory || options->postgres || options->tls.certificate)
        process_grow_descriptor_table(descriptors); /* these have threads */

    /* Sockets come first: they may need root, and clients can queue while the log is read. */
    bool is_fine = start_loop(daemon) && security_load(&daemon->security, options) &&
                   sockets_open(&daemon->sockets, options) && web_open(&daemon->web, options) &&
                   failover_listen(&peer_sockets, options) &&
                   (!options->user || process_become(options->user)) &&
                   security_start(&daemon->security, daemon->loop);
    if (is_fine) {
        daemon->max_connections = choose_max_connections(daemon, descriptors);
        is_fine = options->postgres ? failover_run(daemon, &peer_sockets) : run_alone(daemon);
    }
    listen_close(&peer_sockets);
    return is_fine;
}

/* For --check. Opens no socket, no log and no database, so it can run beside the server itself. */
static bool check(struct daemon *daemon)
{
    return security_load(&daemon->security, &daemon->options) &&
           security_is_current(&daemon->security) && start_engine(daemon) && start_policies(daemon);
}

/* Also after a start that failed part of the way. */
static void clean_up(struct daemon *daemon)
{
    web_close(daemon->web);
    listen_close(&daemon->sockets.set);
    security_free(&daemon->security);
    if (daemon->storage)
        storage_free(daemon->storage);
    if (daemon->loop) {
        ev_signal_stop(daemon->loop, &daemon->terminate);
        ev_signal_stop(daemon->loop, &daemon->interrupt);
        ev_signal_stop(daemon->loop, &daemon->drain);
        ev_signal_stop(daemon->loop, &daemon->reload);
        ev_loop_destroy(daemon->loop);
    }

    /* Freeing millions of jobs would add seconds to a restart. It only serves to find leaks. */
    if (!MEMORY_USES_MALLOC)
        return;
    if (daemon->engine)
        engine_free(daemon->engine);
    memory_destroy(&daemon->memory);
}

int main(int argc, char **argv)
{
    struct daemon daemon = {0};
    const struct options *options = &daemon.options;

    enum options_outcome outcome = options_parse(&daemon.options, argc, argv);
    if (outcome != OPTIONS_RUN)
        return outcome == OPTIONS_DONE ? EXIT_SUCCESS : EXIT_USAGE;

    process_prepare();
    /* The last quarter is for what workers need to drain a full queue, and for the kernel. */
    memory_init(&daemon.memory,
                options->max_memory ? options->max_memory : process_available_memory() / 4 * 3);
    bool is_fine = options->only_checks ? check(&daemon) : run(&daemon);
    clean_up(&daemon);
    return is_fine ? EXIT_SUCCESS : EXIT_FAILURE;
}
