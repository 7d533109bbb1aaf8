/* Commands about connections themselves. */
#include "handlers.h"
#include "yaml.h"

enum {
    MAX_FAILED_LOGINS = 3,
    /* How many of a connection's tubes, and of its jobs, a listing names. */
    MAX_NAMED = 100,
    WORK_PER_ENTRY = 4,
};

void run_quit(struct session *session, const struct request *request)
{
    session_end(session);
}

void connections_answer_auth(struct session *session, enum role role)
{
    if (role != ROLE_NONE) {
        session->role = role;
        reply_line(session, "AUTHENTICATED");
        return;
    }
    reply_refusal(session, OUTCOME_UNAUTHORIZED);
    if (++session->failed_logins == MAX_FAILED_LOGINS)
        session_end(session);
}

void run_auth(struct session *session, const struct request *request)
{
    const struct session_host *host = session->host;
    enum role role =
        host->authenticate ? host->authenticate(session, request->arguments[0].text) : ROLE_NONE;
    if (role != ROLE_NONE || session->phase != PHASE_PAUSED)
        connections_answer_auth(session, role);
}

void run_close_connection(struct session *session, const struct request *request)
{
    struct session *other =
        radix_find(&session->service->connections, request->arguments[0].number);
    if (other) {
        (other == session ? session_end : session_abort)(other);
        other->host->wake(other);
    }
    reply_to_change(session, other ? RESULT_OK : RESULT_NOT_FOUND, "CLOSED");
}

static void add_watches(struct session *session, const struct client *client)
{
    struct buffer *buffer = reply_buffer(session);
    int named = 0;

    buffer_add_string(buffer, "  watching: [");
    list_for_each (link, &client->watches) {
        if (named == MAX_NAMED)
            break;
        buffer_add_string(buffer, named++ > 0 ? ", " : "");
        yaml_add_name(buffer, tube_name(container_of(link, struct watch, client_link)->tube));
    }
    yaml_number(buffer, "]\n  watch-count: ", client->watch_count);
    engine_of(session)->work += named;
}

static void add_held_jobs(struct session *session, const struct client *client)
{
    struct buffer *buffer = reply_buffer(session);
    nanos now = engine_of(session)->now, held_since = now;

    buffer_add_string(buffer, "  jobs: [");
    for (uint32_t i = 0; i < client->held.count && i < MAX_NAMED; i++) {
        const struct job *job = container_of(client->held.entries[i].node, struct job, node);
        held_since = earliest(held_since, job_since(job));
        reply_shows_id(session, job->id);
        buffer_add_string(buffer, i > 0 ? ", " : "");
        buffer_add_number(buffer, job->id);
        engine_of(session)->work++;
    }
    yaml_number(buffer, "]\n  job-count: ", client->held.count);
    yaml_number(buffer, "  held-for: ", (now - held_since) / SECOND);
}

static void add_entry(struct session *session, const struct session *other)
{
    struct buffer *buffer = reply_buffer(session);
    uint32_t now = service_uptime(session->service);
    char address[SESSION_ADDRESS_SIZE];

    other->host->describe(other, address);
    yaml_number(buffer, "- id: ", other->id);
    yaml_string(buffer, "  address: ", address);
    yaml_number(buffer, "  age: ", now - other->opened);
    yaml_number(buffer, "  idle: ", other == session ? 0 : now - other->last_active);
    yaml_word(buffer, "  role: ", text_of(role_name(other->role)));
    yaml_name(buffer, "  using: ", tube_name(other->client->used));
    add_watches(session, other->client);
    yaml_word(buffer, "  waiting: ", text_of(other->client->is_waiting ? "true" : "false"));
    add_held_jobs(session, other->client);
    engine_of(session)->work += WORK_PER_ENTRY;
}

static bool list_next_connection(struct session *session, size_t start)
{
    const struct session *other =
        radix_find_from(&session->service->connections, session->cursor.id);

    if (other) {
        add_entry(session, other);
        session->cursor.id = other->id + 1;
    } else {
        reply_end_data(session, start);
    }
    return other;
}

void run_list_connections(struct session *session, const struct request *request)
{
    static const struct slicer slicer = {.step = list_next_connection};
    size_t start = reply_begin_data(session);

    yaml_start(reply_buffer(session));
    if (session->service->connection_count == 0)
        buffer_add_string(reply_buffer(session), "[]\n");
    reply_in_slices(session, start, &slicer, (union cursor){.id = 0});
}
