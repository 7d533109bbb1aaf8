/* Policies on the wire and in JSON. */
#include "policies.h"

#include "../util/fail.h"
#include "request.h"
#include "tubes.h"
#include "yaml.h"

#include <stdio.h>

const struct policy_key policy_keys[] = {
    {"max-attempts", false}, {"dead-letter", false},
    {"backoff", true},       {"backoff-max", true},
    {"max-jobs", false},     {"max-reserved", false},
    {"rate", false},         {"ttl", true},
    {"unique", false},       {"max-crashes", false},
    {"burst", false},        {"lanes", false},
    {"weight", false},       {0},
};

bool policy_is_duration(const char *key)
{
    const struct policy_key *known = policy_keys;

    while (known->name && strcmp(known->name, key) != 0)
        known++;
    return known->is_duration;
}

bool policy_word(const json_t *value, char word[static POLICY_WORD_SIZE])
{
    if (json_is_null(value) || json_is_boolean(value))
        name_copy(word, text_of(json_is_true(value) ? "on" : "off"));
    else if (json_is_number(value))
        snprintf(word, POLICY_WORD_SIZE, "%.15g", json_number_value(value));
    else if (text_is_word(json_text(value)))
        name_copy(word, json_text(value));
    else
        return false;
    return true;
}

/* A 2.0 server has no list-policies. */
static void visit_each_tube(struct client *client, policy_visitor *visit, void *context)
{
    json_t *names = tubes_names(client);

    request_check(client);
    for (size_t i = 0; i < json_array_size(names); i++) {
        const char *tube = json_string_value(json_array_get(names, i));
        struct reply reply;
        client_queue(client, "stats-policy %s", tube);
        if (!request_found(client, &reply, "OK"))
            continue;
        json_t *stats = yaml_to_json(reply.body), *policy = allocated(json_object());
        for (const struct policy_key *key = policy_keys; key->name; key++) {
            json_t *value = json_object_get(stats, key->name);
            if (value && !json_is_null(value))
                json_object_set(policy, key->name, value);
        }
        if (json_object_size(policy) > 0)
            visit(context, tube, policy);
        json_decref(policy);
        json_decref(stats);
    }
    json_decref(names);
}

void policies_visit(struct client *client, policy_visitor *visit, void *context)
{
    if (!client_has(client, SERVER_2_1)) {
        visit_each_tube(client, visit, context);
        return;
    }
    client_queue(client, "list-policies");
    struct text yaml = request_expect(client, "OK").body;
    for (struct text item; yaml_take_item(&yaml, &item);) {
        char tube[NAME_MAX_LENGTH + 1];
        json_t *policy = yaml_to_json(item);
        name_copy(tube, yaml_value(item, "tube"));
        json_object_del(policy, "tube");
        visit(context, tube, policy);
        json_decref(policy);
    }
}

static void queue_change(struct client *client, const char *verb,
                         const struct policy_change *change)
{
    const char *key;
    json_t *value;

    buffer_printf(&client->output, "%s %s", verb, change->tube);
    json_object_foreach (change->policy, key, value) {
        char word[POLICY_WORD_SIZE];
        policy_word(value, word);
        buffer_printf(&client->output, " %s %s", key, word);
    }
    buffer_add_string(&client->output, "\r\n");
}

bool policy_read_reply(struct client *client, struct policy_change *change, const char *word,
                       struct reply *reply)
{
    if (client_read_is(client, reply, word))
        return true;
    struct text reason = reply->line;
    change->invalid = text_is(reply->word, "BAD_FORMAT");
    if (!text_skip(&reason, "BAD_FORMAT ")) {
        if (!reply_refusal(reply))
            client_reject(client, reply);
        reason = text_of(reply_refusal(reply) ? reply_refusal(reply) : client->error);
    }
    snprintf(change->error, sizeof change->error, "%.*s", TEXT_ARGS(reason));
    return false;
}

json_t *policy_effect(struct text yaml)
{
    return allocated(json_pack("{s:I, s:o}", "deletes", (json_int_t)yaml_number(yaml, "deletes"),
                               "changes", yaml_list_to_json(yaml)));
}

/* A 2.0 server takes one key at a time, and cannot say what that would do. */
static bool check_for_2_0(struct policy_change *change)
{
    const char *lack = NULL;

    if (json_object_size(change->policy) > 1)
        lack = "set several keys at once: set them one at a time";
    else if (json_is_number(json_object_get(change->policy, "ttl")) && !change->may_delete)
        lack = "count the jobs that a ttl deletes: set it with --yes";
    if (lack)
        snprintf(change->error, sizeof change->error,
                 "the server is beanstalkd 2.0, which lacks a way to %s", lack);
    return !lack;
}

bool policy_check(struct client *client, struct policy_change *change)
{
    struct reply reply;

    if (!client_has(client, SERVER_2_1))
        return check_for_2_0(change);
    queue_change(client, "check-policy", change);
    if (!policy_read_reply(client, change, "OK", &reply))
        return false;
    change->effect = policy_effect(reply.body);
    return true;
}

bool policy_set(struct client *client, struct policy_change *change)
{
    struct reply reply;

    queue_change(client, "set-policy", change);
    return policy_read_reply(client, change, "POLICY_SET", &reply);
}
