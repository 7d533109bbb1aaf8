/* Commands about the servers that share a queue. */
#include "handlers.h"
#include "yaml.h"

void run_list_servers(struct session *session, const struct request *request)
{
    const struct failover *failover = session->service->failover;
    struct buffer *buffer = reply_buffer(session);
    struct server_status servers[FAILOVER_MAX_SERVERS];
    size_t count = failover ? failover->list_servers(failover, servers) : 0;
    size_t start = reply_begin_data(session);

    yaml_start(buffer);
    if (count == 0)
        buffer_add_string(buffer, "[]\n");
    for (const struct server_status *server = servers; server < servers + count; server++) {
        yaml_string(buffer, "- address: ", server->address);
        yaml_word(buffer, "  role: ", text_of(server->role));
        yaml_string(buffer, "  version: ", server->version);
        yaml_number(buffer, "  lag: ", server->lag);
    }
    reply_end_data(session, start);
}

void run_handover(struct session *session, const struct request *request)
{
    struct failover *failover = session->service->failover;

    if (failover && failover->hand_over(failover))
        reply_line(session, "HANDING_OVER");
    else
        reply_failure(session, RESULT_NOT_FOUND);
}
