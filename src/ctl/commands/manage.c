/* The commands that change jobs, tubes and connections. */
#include "../client/request.h"
#include "../util/fail.h"
#include "base/log.h"
#include "commands.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

/* One protocol command, to run for each of several ids. */
struct action {
    const char *verb, *tube; /* the tube follows the id, unless it is NULL */
    const char *reply;
    const char *counted;  /* the verb of the report, or NULL for none */
    const char *missing;  /* what NOT_FOUND means */
    const char *addition; /* what an old server lacks for this, or NULL */
};

static int act_on_ids(struct ctl *ctl, char **ids, struct action action)
{
    uint64_t done = 0;
    int status = 0;

    options_allow(&ctl->options, TAKES(JOB) | TAKES(JSON), "ids");
    for (char **id = ids; *id; id++)
        argument_id(*id);
    struct client *client = ctl_connect(ctl);
    if (action.addition)
        request_extended(client, action.addition);
    for (char **id = ids; *id; id++)
        client_queue(client, "%s %" PRIu64 "%s%s", action.verb, argument_id(*id),
                     action.tube ? " " : "", action.tube ? action.tube : "");
    for (char **id = ids; *id; id++) {
        struct reply reply;
        if (request_found(client, &reply, action.reply)) {
            done++;
        } else {
            log_line("%s: %s", *id, action.missing);
            status = EXIT_FAILURE;
        }
    }
    if (action.counted)
        ctl_print_count(ctl, action.counted, done);
    return status;
}

int command_delete(struct ctl *ctl, char **operands)
{
    return act_on_ids(ctl, operands,
                      (struct action){.verb = "delete",
                                      .reply = "DELETED",
                                      .counted = "deleted",
                                      .missing = "no such job, or a worker holds it"});
}

int command_disconnect(struct ctl *ctl, char **operands)
{
    return act_on_ids(ctl, operands,
                      (struct action){.verb = "close-connection",
                                      .reply = "CLOSED",
                                      .missing = "no such connection",
                                      .addition = "a way to close connections"});
}

/* The standard kick chooses the state itself: buried jobs if there are any. */
static uint64_t kick_on_old_server(struct client *client, const char *tube, enum state state,
                                   uint64_t bound)
{
    uint64_t buried = stats_jobs(request_stats(client, tube), STATE_BURIED);

    if (state == STATE_BURIED && buried == 0)
        return 0;
    if (state == STATE_DELAYED && buried > 0)
        request_extended(client, "a way to kick delayed jobs while others are buried");
    client_queue(client, "use %s", tube);
    request_expect(client, "USING");
    client_queue_id(client, "kick", min(bound, INT32_MAX));
    return request_expect(client, "KICKED").number;
}

int command_kick(struct ctl *ctl, char **operands)
{
    if (ctl_given(ctl, OPTION_JOB))
        return act_on_ids(ctl, operands,
                          (struct action){.verb = "kick-job",
                                          .reply = "KICKED",
                                          .counted = "kicked",
                                          .missing = "no such buried or delayed job"});

    const char *tube = argument_tube(operands[0]);
    enum state state = operands[1] ? argument_state(operands[1]) : STATE_BURIED;
    uint64_t bound = option_count(&ctl->options, UINT64_MAX);
    if ((state != STATE_BURIED && state != STATE_DELAYED) || (operands[1] && operands[2]))
        fail_usage("usage: beanstalkctl kick [--count N] TUBE [buried|delayed]");

    struct client *client = ctl_connect(ctl);
    if (!client->server.extended) {
        ctl_print_count(ctl, "kicked", kick_on_old_server(client, tube, state, bound));
        return 0;
    }
    client_queue(client, "kick-tube %s %s %" PRIu64, tube, state_names[state], bound);
    ctl_print_count(ctl, "kicked", request_about_tube(client, "KICKED", tube).number);
    return 0;
}

static int move_ids(struct ctl *ctl, char **operands)
{
    char **last = operands;
    while (last[1])
        last++;
    const char *to = argument_tube(*last);
    *last = NULL;
    return act_on_ids(ctl, operands,
                      (struct action){.verb = "move-job",
                                      .tube = to,
                                      .reply = "MOVED",
                                      .counted = "moved",
                                      .missing = "no such job, or a worker holds it",
                                      .addition = "a way to move jobs"});
}

int command_move(struct ctl *ctl, char **operands)
{
    if (ctl_given(ctl, OPTION_JOB))
        return move_ids(ctl, operands);

    const char *from = argument_tube(operands[0]), *to = argument_tube(operands[1]);
    enum state wanted = operands[2] ? argument_state(operands[2]) : STATE_COUNT;
    uint64_t bound = option_count(&ctl->options, UINT64_MAX), moved = 0;
    if (strcmp(from, to) == 0)
        fail_usage("the jobs are already in %s", to);
    if (wanted == STATE_RESERVED || (operands[2] && operands[3]))
        fail_usage("usage: beanstalkctl move [--count N] FROM TO [ready|delayed|buried]");

    struct client *client = ctl_connect(ctl);
    request_extended(client, "a way to move jobs");
    request_stats(client, from);
    /* Delayed jobs go first, so that none is missed by becoming ready. */
    static const enum state order[] = {STATE_DELAYED, STATE_READY, STATE_BURIED};
    for (size_t i = 0; i < sizeof order / sizeof *order && moved < bound; i++) {
        struct reply reply;
        if (wanted != order[i] && wanted != STATE_COUNT)
            continue;
        client_queue(client, "move-jobs %s %s %s %" PRIu64, from, to, state_names[order[i]],
                     bound - moved);
        /* The tube ends with its last job. */
        if (request_found(client, &reply, "MOVED"))
            moved += reply.number;
    }
    ctl_print_count(ctl, "moved", moved);
    return 0;
}

static bool confirm_flush(struct client *client, const char *tube, enum state state)
{
    struct text stats = request_stats(client, tube);
    bool all = state == STATE_COUNT;
    uint64_t count = stats_jobs(stats, state) - (all ? stats_jobs(stats, STATE_RESERVED) : 0);
    char answer[16];

    fprintf(stderr, "Delete %" PRIu64 " %s%sjob%s from %s on %s? [y/N] ", count,
            all ? "" : state_names[state], all ? "" : " ", count == 1 ? "" : "s", tube,
            client->endpoint->name);
    return fgets(answer, sizeof answer, stdin) && (answer[0] == 'y' || answer[0] == 'Y');
}

int command_flush(struct ctl *ctl, char **operands)
{
    const char *tube = argument_tube(operands[0]);
    enum state state = operands[1] ? argument_state(operands[1]) : STATE_COUNT;
    bool confirmed = ctl_given(ctl, OPTION_YES);

    if (!confirmed && !isatty(STDIN_FILENO))
        fail_usage("flush deletes jobs for good; with no terminal to ask on, it needs --yes");
    struct client *client = ctl_connect(ctl);
    request_extended(client, "a way to flush tubes");
    if (!confirmed && !confirm_flush(client, tube, state))
        fail("nothing was deleted");
    client_queue(client, "flush-tube %s%s%s", tube, operands[1] ? " " : "",
                 operands[1] ? operands[1] : "");
    ctl_print_count(ctl, "deleted", request_about_tube(client, "FLUSHED", tube).number);
    return 0;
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

    request_extended(client, "drain and undrain; SIGUSR1 drains it until it restarts");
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
