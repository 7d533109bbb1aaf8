/* The commands about the servers that share a queue. */
#include "../client/request.h"
#include "../client/yaml.h"
#include "base/log.h"
#include "commands.h"

#include <stdlib.h>

static json_t *list_servers(struct ctl *ctl)
{
    struct client *client = ctl_connect(ctl);

    request_version(client, SERVER_2_1, "failover");
    client_queue(client, "list-servers");
    return yaml_list_to_json(request_expect(client, "OK").body);
}

int command_servers(struct ctl *ctl, char **operands)
{
    static const struct column columns[] = {
        {"ADDRESS", "address", COLUMN_TEXT},
        {"ROLE", "role", COLUMN_TEXT},
        {"VERSION", "version", COLUMN_TEXT},
        {"LAG", "lag", COLUMN_NUMBER},
        {0},
    };
    json_t *servers = list_servers(ctl);

    if (json_array_size(servers) == 0 && !ctl_given(ctl, OPTION_JSON))
        log_line("this server is on its own: it was started without --postgres");
    ctl_print_rows(ctl, columns, servers);
    return 0;
}

int command_handover(struct ctl *ctl, char **operands)
{
    struct client *client = ctl_connect(ctl);
    struct reply reply;

    request_version(client, SERVER_2_1, "failover");
    client_queue(client, "handover");
    if (request_found(client, &reply, "HANDING_OVER"))
        return EXIT_SUCCESS;
    log_line("no standby is ready to take over");
    return EXIT_FAILURE;
}
