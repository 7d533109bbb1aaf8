/* Selects jobs by listing or searching each state of a tube and of its lanes. */
#include "selection.h"

#include "../client/job.h"
#include "../client/queues.h"
#include "../client/request.h"
#include "../client/yaml.h"

struct selection selection_new(const struct ctl *ctl, const char *tube, const char *state,
                               unsigned otherwise)
{
    const char *match = ctl->options.values[OPTION_MATCH];

    /* An empty text would match every job, and probably comes from an unset shell variable. */
    if (match && !match[0])
        fail_usage("--match needs a text that is not empty");
    return (struct selection){.tube = argument_tube(tube),
                              .states = state ? IN_STATE(argument_state(state)) : otherwise,
                              .match = match,
                              .limit = option_count(&ctl->options, UINT64_MAX),
                              .with_lanes = true};
}

void selection_free(struct selection *selection)
{
    for (size_t i = 0; i < selection->tube_count; i++)
        free(selection->tubes[i].name);
    free(selection->tubes);
    json_decref(selection->groups);
}

/* `keys` names the count of each state in the YAML. */
static void add_tube(struct selection *selection, struct text yaml, const char *const *keys)
{
    struct text name = yaml_value(yaml, "name");
    struct selected_tube tube = {0};
    uint64_t total = 0;

    for (enum state state = 0; state < STATE_COUNT; state++) {
        if (selection->states & IN_STATE(state))
            total += tube.jobs[state] = yaml_number(yaml, keys[state]);
    }
    if (total == 0 || (selection->excluded && text_is(name, selection->excluded)))
        return;
    if (!selection->with_lanes && !text_is(name, selection->tube)) {
        selection->in_lanes += total;
        return;
    }
    tube.name = allocated(strndup(name.data, name.length));
    selection->tubes = array_grow(selection->tubes, selection->tube_count, sizeof tube);
    selection->tubes[selection->tube_count++] = tube;
    selection->total += total;
}

void selection_count(struct selection *selection, struct client *client)
{
    if (selection->match)
        request_version(client, SERVER_2_1, "a way to search jobs");
    struct text stats = request_stats(client, selection->tube);
    if (!client_has(client, SERVER_2_1)) {
        add_tube(selection, stats, state_counters);
        return;
    }
    /* Those counts include the lanes' jobs; list-lanes has each tube's own. */
    struct pager pager = pager_new("list-lanes %s", selection->tube);
    for (struct text page, item; pager_next(&pager, client, &page);) {
        while (yaml_take_item(&page, &item))
            add_tube(selection, item, state_names);
    }
}

static bool is_selected(const struct selection *selection, const struct job *job)
{
    if (selection->skips_held && job_has(job, DETAIL_AFTER))
        return false;
    return !selection->only_failed || job->state == STATE_BURIED ||
           (job_has(job, DETAIL_ORIGIN) && !text_is(job->details[DETAIL_ORIGIN].text, job->tube));
}

static void add_job(const struct selection *selection, struct text yaml, struct ids *ids)
{
    struct job job;

    job_from_listing(&job, yaml);
    if (!is_selected(selection, &job))
        return;
    ids_add(ids, job.id);
    if (selection->groups && job_has(&job, DETAIL_GROUP))
        json_object_set_new(selection->groups, JSON_KEY(job.details[DETAIL_GROUP].text),
                            json_integer((json_int_t)job.id));
}

struct ids selection_ids(const struct selection *selection, struct client *client)
{
    struct queues queues = {.match = selection->match};
    struct buffer page = buffer_new(client->input.memory);
    struct ids ids = {0};

    request_version(client, SERVER_2_0, "job listings; 'beanstalkctl dump TUBE' works on it");
    for (size_t i = 0; i < selection->tube_count; i++) {
        const struct selected_tube *tube = &selection->tubes[i];
        for (enum state state = 0; state < STATE_COUNT; state++) {
            if (tube->jobs[state] > 0)
                queues_add(&queues, tube->name, state, tube->jobs[state]);
        }
    }
    while (ids.count < selection->limit && queues_next_page(&queues, client, &page)) {
        struct text yaml = buffer_text(&page), item;
        while (ids.count < selection->limit && yaml_take_item(&yaml, &item))
            add_job(selection, item, &ids);
    }
    buffer_free(&page);
    free(queues.items);
    return ids;
}
