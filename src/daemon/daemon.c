#include "daemon.h"

#include "base/log.h"
#include "systemd.h"

#include <inttypes.h>
#include <unistd.h>

struct engine *daemon_new_engine(struct memory *memory)
{
    struct engine *engine = engine_new(memory, clock_now(), process_random());
    if (!engine)
        log_line("cannot start: out of memory");
    return engine;
}

void daemon_begin_service(struct daemon *daemon, struct engine *engine)
{
    struct service *service = &daemon->service;

    service_init(service, engine);
    service->max_job_size = (uint32_t)daemon->options.max_job_size;
    service->facts = process_describe(&daemon->identity);
    service->facts.log_file_size = daemon->options.log_file_size;
    service->facts.max_connections = daemon->max_connections;
}

enum result daemon_load_policies(struct daemon *daemon, bool is_quiet)
{
    struct engine *engine = daemon->service.engine;

    if (daemon->loop)
        dead_letter_log_start(&daemon->dead_letter_log, daemon->loop, engine);
    daemon->policy_file = (struct policy_file){
        .path = daemon->options.policy_file, .engine = engine, .is_quiet = is_quiet};
    return policy_file_load(&daemon->policy_file);
}

bool daemon_start_serving(struct daemon *daemon, struct server_settings settings)
{
    settings.access = daemon->security.access;
    settings.tls = daemon->security.tls;
    settings.max_connections = daemon->max_connections;
    /* With a database, every wait is too long for that. */
    settings.spins =
        !daemon->options.no_spin && !daemon->options.postgres && process_has_cpu_to_spare();
    settings.verbosity = daemon->options.verbosity;

    daemon->server = server_start(daemon->loop, &daemon->service, &daemon->sockets.set, settings);
    return daemon->server &&
           web_start(daemon->web, daemon->loop, &daemon->service, daemon->server, &settings);
}

void daemon_stop_serving(struct daemon *daemon, enum last_replies replies)
{
    web_stop(daemon->web);
    if (daemon->server && replies == SEND_LAST_REPLIES)
        server_finish(daemon->server);
    if (daemon->server)
        server_stop(daemon->server);
    daemon->server = NULL;
    if (daemon->dead_letter_log.loop)
        dead_letter_log_stop(&daemon->dead_letter_log, daemon->service.engine);
    daemon->dead_letter_log.loop = NULL;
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

void daemon_announce(struct daemon *daemon)
{
    const struct options *options = &daemon->options;
    struct buffer line = buffer_new(&daemon->memory);

    warn_if_not_reloadable(options);
    sockets_describe(&daemon->sockets, &line);
    if (options->postgres)
        buffer_add_string(&line, "; jobs are kept in PostgreSQL, committed before each reply");
    else if (!options->log_directory)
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
    systemd_notify("READY=1");
}
