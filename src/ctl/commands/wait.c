/* The wait command: polls tubes until they have no work left. */
#include "../util/wait.h"
#include "../client/request.h"
#include "../util/fail.h"
#include "base/log.h"
#include "commands.h"

#include <inttypes.h>

#define POLL_INTERVAL (100 * MILLISECOND)

struct backlog {
    uint64_t unfinished, buried;
};

/* False if the client has failed. */
static bool measure(struct client *client, char **tubes, bool warn, struct backlog *backlog)
{
    *backlog = (struct backlog){0};
    for (char **tube = tubes; *tube; tube++)
        client_queue(client, "stats-tube %s", *tube);
    for (char **tube = tubes; *tube; tube++) {
        struct reply reply;
        if (client_read_is(client, &reply, "OK")) {
            backlog->buried += stats_jobs(reply.body, IN_STATE(STATE_BURIED));
            backlog->unfinished += stats_jobs(reply.body, ~IN_STATE(STATE_BURIED));
        } else if (!text_is(reply.word, "NOT_FOUND")) {
            client_reject(client, &reply);
        } else if (warn) {
            /* An empty tube does not exist, so this is no error; but it may be a typing mistake. */
            log_line("warning: no such tube: %s", *tube);
        }
    }
    return !client_failed(client);
}

/* Tries once. Fails if a restart lost the jobs, since their tubes would then look finished. */
static void reconnect(struct client *client, const struct server *before)
{
    if (client->denied)
        request_check(client);
    if (client_open(client) && !server_kept_jobs(before, &client->server))
        fail("%s has restarted without its jobs", client->endpoint->name);
}

int command_wait(struct ctl *ctl, char **operands)
{
    nanos limit = option_time_limit(&ctl->options), start = clock_now();
    struct backlog backlog;

    for (char **tube = operands; *tube; tube++)
        argument_tube(*tube);
    struct client *client = ctl_connect(ctl);
    struct server server = client->server;
    bool online = true;
    for (bool first = true; !measure(client, operands, first, &backlog) || backlog.unfinished > 0;
         first = false) {
        if (elapsed(start, clock_now()) >= limit) {
            request_check(client);
            fail("gave up with %" PRIu64 " job%s left", backlog.unfinished,
                 plural(backlog.unfinished));
        }
        if (online && client_failed(client) && !client->denied)
            log_line("%s; reconnecting", client->error);
        online = !client_failed(client);
        sleep_for(POLL_INTERVAL);
        if (!online)
            reconnect(client, &server);
    }
    if (backlog.buried > 0)
        log_line("no work is left, apart from %" PRIu64 " buried job%s", backlog.buried,
                 plural(backlog.buried));
    return 0;
}
