/* The commands that pause tubes, check and drain the server, and close connections. */
#include "../client/request.h"
#include "base/log.h"
#include "commands.h"

#include <stdlib.h>

/* Connecting sends `stats`, and even a "permission denied" shows that the server answers. */
int command_ping(struct ctl *ctl, char **operands)
{
    ctl_connect(ctl);
    return 0;
}

int command_disconnect(struct ctl *ctl, char **operands)
{
    int status = EXIT_SUCCESS;

    for (char **id = operands; *id; id++)
        argument_id(*id);
    struct client *client = ctl_connect(ctl);
    request_version(client, SERVER_2_0, "a way to close connections");
    for (char **id = operands; *id; id++)
        client_queue_id(client, "close-connection", argument_id(*id));
    for (char **id = operands; *id; id++) {
        struct reply reply;
        if (!request_found(client, &reply, "CLOSED")) {
            log_line("%s: no such connection", *id);
            status = EXIT_FAILURE;
        }
    }
    return status;
}

static int pause_tube(struct ctl *ctl, const char *tube, nanos duration)
{
    struct client *client = ctl_connect(ctl);

    request_exact(client, duration);
    client_queue(client, "pause-tube %s %s", tube, client_seconds(client, duration).text);
    request_about_tube(client, "PAUSED", tube);
    return 0;
}

int command_pause(struct ctl *ctl, char **operands)
{
    return pause_tube(ctl, argument_tube(operands[0]),
                      operands[1] ? argument_duration("pause", operands[1]) : DURATION_MAX);
}

int command_resume(struct ctl *ctl, char **operands)
{
    return pause_tube(ctl, argument_tube(operands[0]), 0);
}

static int set_draining(struct ctl *ctl, const char *verb, const char *reply)
{
    struct client *client = ctl_connect(ctl);

    request_version(client, SERVER_2_0, "drain and undrain; SIGUSR1 drains it until it restarts");
    client_queue(client, "%s", verb);
    request_expect(client, reply);
    return 0;
}

int command_drain(struct ctl *ctl, char **operands)
{
    return set_draining(ctl, "drain", "DRAINING");
}

int command_undrain(struct ctl *ctl, char **operands)
{
    return set_draining(ctl, "undrain", "NOT_DRAINING");
}
