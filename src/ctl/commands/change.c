/* The commands that change jobs: kick, retry, move, delete and flush.
 *
 * Each acts on ids, or on a selection of a tube's jobs. A whole queue, which is one state of one
 * tube, is changed with one command of the protocol. With a filter or --dry-run, the ids are listed
 * first and then changed, so that the user can be told how many there are and no job is changed
 * twice. Either way the commands are sent in batches. */
#include "../client/job.h"
#include "../client/queues.h"
#include "../client/request.h"
#include "../client/yaml.h"
#include "base/log.h"
#include "jobs.h"
#include "selection.h"

#include <inttypes.h>

struct action {
    const char *name, *past; /* for reports: "kick" and "kicked" */
    unsigned states;         /* that it accepts */
    const char *missing;     /* what NOT_FOUND means for an id */
    const char *to;          /* the tube that a move is to, or NULL */
    struct {
        const char *verb, *reply;
        enum server_version since;
    } one, all; /* the commands for one job, and for a whole queue */
    bool deletes;
};

#define NOT_AVAILABLE "no such job, or a worker holds it"

static const struct action kicking = {
    .name = "kick",
    .past = "kicked",
    .states = IN_STATE(STATE_BURIED) | IN_STATE(STATE_DELAYED),
    .missing = "no such buried or delayed job",
    .one = {"kick-job", "KICKED", SERVER_1_X},
    .all = {"kick-tube", "KICKED", SERVER_1_X},
};
static const struct action retrying = {
    .name = "retry",
    .past = "retried",
    .states = NOT_RESERVED,
    .missing = NOT_AVAILABLE,
    .one = {"retry-job", "RETRIED", SERVER_2_1},
    .all = {"retry-jobs", "RETRIED", SERVER_2_1},
};
static const struct action moving = {
    .name = "move",
    .past = "moved",
    .states = NOT_RESERVED,
    .missing = NOT_AVAILABLE,
    .one = {"move-job", "MOVED", SERVER_2_0},
    .all = {"move-jobs", "MOVED", SERVER_2_0},
};
static const struct action deleting = {
    .name = "delete",
    .past = "deleted",
    .states = NOT_RESERVED,
    .missing = NOT_AVAILABLE,
    .one = {"delete", "DELETED", SERVER_1_X},
    .all = {"flush-tube", "FLUSHED", SERVER_2_0},
    .deletes = true,
};

static struct client *connect_for(struct ctl *ctl, enum server_version version, const char *verb)
{
    struct client *client = ctl_connect(ctl);

    request_version(client, version, verb);
    return client;
}

/* Prints the count before any failure, since some jobs may have been changed by then. */
static int report(struct ctl *ctl, const struct action *action, uint64_t done, bool complete)
{
    if (done > 0 || !client_failed(&ctl->client))
        ctl_print_count(ctl, action->past, done);
    request_check(&ctl->client);
    return complete ? EXIT_SUCCESS : EXIT_FAILURE;
}

static void report_dry_run(struct ctl *ctl, const struct action *action, const struct ids *ids,
                           const char *tube)
{
    char verb[32];

    snprintf(verb, sizeof verb, "would%c%s", ctl_given(ctl, OPTION_JSON) ? '-' : ' ', action->name);
    if (!ctl_given(ctl, OPTION_JSON) && ids->count > 0) {
        jobs_print(ctl, ids->items, min(ids->count, JOBS_SHOWN), tube);
        if (ids->count > JOBS_SHOWN)
            printf("and %zu more\n", ids->count - JOBS_SHOWN);
    }
    ctl_print_count(ctl, verb, ids->count);
}

/* A refusal fails the client only once its batch has been read, so that the count is right. */
static void keep_refusal(struct client *client, const struct reply *reply, const char **refusal)
{
    if (!(*refusal = reply_refusal(reply)))
        client_reject(client, reply);
}

/* Returns how many jobs it changed. */
static uint64_t change_ids(struct client *client, const struct action *action,
                           const struct ids *ids)
{
    uint64_t done = 0;

    for (size_t sent = 0, read = 0; read < ids->count && !client_failed(client);) {
        const char *refusal = NULL;
        for (; sent < batch_end(read, ids->count); sent++) {
            if (action->to)
                client_queue(client, "%s %" PRIu64 " %s", action->one.verb, ids->items[sent],
                             action->to);
            else
                client_queue_id(client, action->one.verb, ids->items[sent]);
        }
        for (struct reply reply; read < sent && client_read(client, &reply); read++) {
            if (text_is(reply.word, action->one.reply))
                done++;
            else if (text_is(reply.word, "NOT_FOUND"))
                log_line("%" PRIu64 ": %s", ids->items[read], action->missing);
            else
                keep_refusal(client, &reply, &refusal);
        }
        if (refusal)
            client_fail(client, refusal);
    }
    return done;
}

/* Keeps the ids that the action would accept, and reports the others. */
static void keep_changeable(struct client *client, const struct action *action, struct ids *ids)
{
    size_t kept = 0;

    for (size_t i = 0; i < ids->count; i++)
        job_queue_lookup(client, ids->items[i]);
    for (size_t i = 0; i < ids->count; i++) {
        struct text yaml;
        enum state state;
        if (job_read_lookup(client, ids->items[i], &yaml) &&
            state_parse(yaml_value(yaml, "state"), &state) && action->states & IN_STATE(state))
            ids->items[kept++] = ids->items[i];
        else
            log_line("%" PRIu64 ": %s", ids->items[i], action->missing);
    }
    ids->count = kept;
}

static int act_on_ids(struct ctl *ctl, const struct action *action, char **operands)
{
    struct ids ids = {0};
    int status;

    options_allow(&ctl->options, TAKES(JOB) | TAKES(DRY_RUN) | TAKES(YES) | TAKES(JSON), "ids");
    for (char **id = operands; *id; id++)
        ids_add(&ids, argument_id(*id));
    struct client *client = connect_for(ctl, action->one.since, action->one.verb);
    size_t named = ids.count;
    if (ctl_given(ctl, OPTION_DRY_RUN)) {
        keep_changeable(client, action, &ids);
        report_dry_run(ctl, action, &ids, "");
        status = ids.count == named ? EXIT_SUCCESS : EXIT_FAILURE;
    } else {
        uint64_t done = change_ids(client, action, &ids);
        status = report(ctl, action, done, done == named);
    }
    free(ids.items);
    return status;
}

/* The standard kick chooses the state itself: buried jobs if there are any. */
static uint64_t kick_on_1_x(struct client *client, const struct selection *selection)
{
    if (selection->total == 0)
        return 0;
    if (selection->states == IN_STATE(STATE_DELAYED) &&
        stats_jobs(request_stats(client, selection->tube), IN_STATE(STATE_BURIED)) > 0)
        request_version(client, SERVER_2_0, "a way to kick delayed jobs while others are buried");
    client_queue(client, "use %s", selection->tube);
    request_expect(client, "USING");
    client_queue_id(client, "kick", min(selection->limit, INT32_MAX));
    return request_expect(client, "KICKED").number;
}

/* Delayed jobs go first, so that none is missed by becoming ready, or buried by its group. For the
 * same reason a tube with delayed jobs has its other queues changed even if they were empty. */
static struct queues queues_to_change(const struct selection *selection)
{
    static const enum state order[] = {STATE_DELAYED, STATE_READY, STATE_BURIED, STATE_RESERVED};
    struct queues queues = {0};

    for (size_t i = 0; i < selection->tube_count * STATE_COUNT; i++) {
        const struct selected_tube *tube = &selection->tubes[i / STATE_COUNT];
        enum state state = order[i % STATE_COUNT];
        bool may_fill = tube->jobs[STATE_DELAYED] > 0 && selection->limit == UINT64_MAX;
        if (selection->states & IN_STATE(state) && (tube->jobs[state] > 0 || may_fill))
            queues_add(&queues, tube->name, state, tube->jobs[state]);
    }
    return queues;
}

static void queue_change(struct client *client, const struct action *action,
                         const struct queue *queue, uint64_t bound)
{
    const char *state = state_names[queue->state];

    if (action->deletes)
        client_queue(client, "%s %s %s", action->all.verb, queue->tube, state);
    else
        client_queue(client, "%s %s%s%s %s %" PRIu64, action->all.verb, queue->tube,
                     action->to ? " " : "", action->to ? action->to : "", state, bound);
}

/* Sends the commands for as many of the queues as make a batch, and returns how many that is. Under
 * a limit, a queue that would cross it goes alone, once it is known how much of the limit is left.
 */
static size_t send_changes(struct client *client, const struct action *action, struct queue *queues,
                           size_t count, uint64_t limit, uint64_t done)
{
    uint64_t left = limit - done;
    size_t sent = 0;

    queues[0].jobs = min(queues[0].jobs, left);
    for (; sent < min(count, BATCH_SIZE) && queues[sent].jobs <= left; sent++) {
        queue_change(client, action, &queues[sent],
                     limit == UINT64_MAX ? limit : queues[sent].jobs);
        left -= queues[sent].jobs;
    }
    return sent;
}

/* Returns how many jobs were changed, and takes them off each queue's count. */
static uint64_t read_changes(struct client *client, const struct action *action,
                             struct queue *queues, size_t count)
{
    const char *refusal = NULL;
    uint64_t done = 0;
    struct reply reply;

    for (size_t i = 0; i < count && client_read(client, &reply); i++) {
        if (text_is(reply.word, action->all.reply)) {
            done += reply.number;
            queues[i].jobs = saturating_sub(queues[i].jobs, reply.number);
        } else if (!text_is(reply.word, "NOT_FOUND")) { /* a tube ends with its last job */
            keep_refusal(client, &reply, &refusal);
        }
    }
    if (refusal)
        client_fail(client, refusal);
    return done;
}

/* A server that runs out of room part of the way answers with the count that it reached. A count
 * is also short if workers took jobs meanwhile, so look whether an earlier job is still there. */
static void check_none_is_left(struct client *client, const struct queue *queues, size_t count,
                               uint64_t highest_id)
{
    size_t asked = 0;

    for (const struct queue *queue = queues; queue < queues + count; queue++) {
        if (queue->jobs > 0) {
            client_queue(client, "list-jobs %s %s 1", queue->tube, state_names[queue->state]);
            asked++;
        }
    }
    for (struct reply reply; asked > 0 && client_read(client, &reply); asked--) {
        struct text item;
        if (yaml_take_item(&reply.body, &item) && yaml_number(item, "id") <= highest_id &&
            yaml_value(item, "after").length == 0)
            client_fail(client, "some jobs are left: the server may be out of memory or disk");
    }
}

/* Changes whole queues, and returns how many jobs. */
static uint64_t change_queues(struct client *client, const struct action *action,
                              const struct selection *selection)
{
    if (!client_has(client, SERVER_2_0))
        return kick_on_1_x(client, selection);

    struct queues queues = queues_to_change(selection);
    uint64_t highest_id = job_highest_id(client), done = 0;
    while (queues.first < queues.count && done < selection->limit && !client_failed(client)) {
        struct queue *batch = queues.items + queues.first;
        size_t count = send_changes(client, action, batch, queues.count - queues.first,
                                    selection->limit, done);
        done += read_changes(client, action, batch, count);
        check_none_is_left(client, batch, count, highest_id);
        queues.first += count;
    }
    free(queues.items);
    return done;
}

static void confirm_deletion(const struct ctl *ctl, const struct selection *selection,
                             uint64_t count)
{
    bool one_state = __builtin_popcount(selection->states) == 1;

    if (count > 0 && !ctl_confirm(ctl, "Delete %" PRIu64 " %s%s%sjob%s from %s%s", count,
                                  selection->match ? "matching " : "",
                                  one_state ? state_names[__builtin_ctz(selection->states)] : "",
                                  one_state ? " " : "", plural(count), selection->tube,
                                  selection->with_lanes ? " and its lanes" : ""))
        fail("nothing was deleted");
}

/* `delete` marks a member of a group as done, so the jobs that wait for the group would run.
 * flush-tube, which buries them instead, cannot filter. */
static void check_none_is_awaited(struct client *client, json_t *groups)
{
    const char *group;
    json_t *id;

    json_object_foreach (groups, group, id)
        client_queue(client, "stats-group %s", group);
    json_object_foreach (groups, group, id) {
        if (yaml_number(request_expect(client, "OK").body, "waiting-jobs") > 0)
            fail("nothing was deleted: jobs wait for the group %s, and would run as if job %lld "
                 "were done. To bury them instead, move the matching jobs to another tube and "
                 "flush that",
                 group, json_integer_value(id));
    }
}

static int act_on_selection(struct ctl *ctl, const struct action *action,
                            struct selection *selection)
{
    struct client *client = connect_for(ctl, action->all.since, action->all.verb);
    bool dry_run = ctl_given(ctl, OPTION_DRY_RUN);
    bool by_id = dry_run || selection->match || selection->only_failed;
    int status = EXIT_SUCCESS;

    if (action->deletes && selection->match)
        selection->groups = allocated(json_object());
    selection_count(selection, client);
    struct ids ids = by_id ? selection_ids(selection, client) : (struct ids){0};
    check_none_is_awaited(client, selection->groups);
    if (selection->in_lanes > 0)
        log_line("this leaves out the %" PRIu64 " job%s in the lanes of %s; --lanes includes them",
                 selection->in_lanes, plural(selection->in_lanes), selection->tube);
    if (action->deletes && !dry_run)
        confirm_deletion(ctl, selection, by_id ? ids.count : selection->total);
    if (dry_run) {
        report_dry_run(ctl, action, &ids, selection->tube);
    } else if (by_id) {
        uint64_t done = change_ids(client, action, &ids);
        status = report(ctl, action, done, done == ids.count);
    } else {
        status = report(ctl, action, change_queues(client, action, selection), true);
    }
    free(ids.items);
    selection_free(selection);
    return status;
}

/* For kick and retry, whose operands are TUBE [STATE] unless there is --job. */
static int make_ready(struct ctl *ctl, const struct action *action, char **operands,
                      unsigned default_states, const char *usage)
{
    if (ctl_given(ctl, OPTION_JOB))
        return act_on_ids(ctl, action, operands);
    if (operands[1] && number_parse(text_of(operands[1]), UINT64_MAX, &(uint64_t){0}))
        fail_usage("ids need --job: beanstalkctl %s --job ID...", action->name);

    struct selection selection = selection_new(ctl, operands[0], operands[1], default_states);
    if ((selection.states & ~action->states) || (operands[1] && operands[2]))
        fail_usage("usage: beanstalkctl %s [OPTION...] TUBE %s", action->name, usage);
    selection.only_failed = action == &retrying && !operands[1];
    selection.skips_held = true;
    return act_on_selection(ctl, action, &selection);
}

int command_kick(struct ctl *ctl, char **operands)
{
    return make_ready(ctl, &kicking, operands, IN_STATE(STATE_BURIED), "[buried|delayed]");
}

int command_retry(struct ctl *ctl, char **operands)
{
    return make_ready(ctl, &retrying, operands, NOT_RESERVED, "[ready|delayed|buried]");
}

int command_move(struct ctl *ctl, char **operands)
{
    struct action action = moving;

    if (ctl_given(ctl, OPTION_JOB)) {
        char **last = operands;
        while (last[1])
            last++;
        action.to = argument_tube(*last);
        *last = NULL;
        return act_on_ids(ctl, &action, operands);
    }
    struct selection selection = selection_new(ctl, operands[0], operands[2], NOT_RESERVED);
    selection.excluded = action.to = argument_tube(operands[1]);
    selection.with_lanes = ctl_given(ctl, OPTION_LANES);
    if (strcmp(selection.tube, action.to) == 0 && !selection.with_lanes)
        fail_usage("the jobs are already in %s", action.to);
    if ((selection.states & ~action.states) || (operands[2] && operands[3]))
        fail_usage("usage: beanstalkctl move [OPTION...] FROM TO [ready|delayed|buried]");
    return act_on_selection(ctl, &action, &selection);
}

int command_flush(struct ctl *ctl, char **operands)
{
    struct selection selection = selection_new(ctl, operands[0], operands[1], NOT_RESERVED);

    selection.with_lanes = ctl_given(ctl, OPTION_LANES);
    if (selection.match && (selection.states & ~deleting.states))
        fail_usage("--match cannot delete jobs that workers hold");
    if (!ctl_given(ctl, OPTION_DRY_RUN) && !ctl_can_confirm(ctl))
        fail_usage("this deletes jobs for good; with no terminal to ask on, it needs --yes");
    return act_on_selection(ctl, &deleting, &selection);
}

int command_delete(struct ctl *ctl, char **operands)
{
    if (!ctl_given(ctl, OPTION_MATCH))
        return act_on_ids(ctl, &deleting, operands);
    if (operands[1] && operands[2])
        fail_usage("usage: beanstalkctl delete --match TEXT TUBE [STATE]");
    return command_flush(ctl, operands);
}
