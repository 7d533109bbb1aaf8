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

bool policy_is_word(struct text text)
{
    return text_is_word(text) && !memchr(text.data, '#', text.length);
}

bool policy_word(const json_t *value, char word[static POLICY_WORD_SIZE])
{
    if (json_is_null(value) || json_is_boolean(value))
        name_copy(word, text_of(json_is_true(value) ? "on" : "off"));
    else if (json_is_number(value))
        snprintf(word, POLICY_WORD_SIZE, "%.15g", json_number_value(value));
    else if (policy_is_word(json_text(value)))
        name_copy(word, json_text(value));
    else
        return false;
    return true;
}

/* A 2.0 server has no list-policies. */
static void visit_each_tube(struct client *client, policy_visitor *visit, void *context)
{
    struct tubes tubes = tubes_list(client);
    const char *tube;

    for (struct text yaml; tubes_next(&tubes, client, "stats-policy", &tube, &yaml);) {
        json_t *stats = yaml_to_json(yaml), *policy = allocated(json_object());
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
    request_check(client);
    tubes_free(&tubes);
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

/* `separator` goes between each key and its value. */
static void write_rule(struct buffer *to, const struct policy_rule *rule, char separator)
{
    const char *key;
    json_t *value;

    buffer_add_string(to, rule->tube);
    json_object_foreach (rule->policy, key, value) {
        char word[POLICY_WORD_SIZE];
        policy_word(value, word);
        buffer_printf(to, " %s%c%s", key, separator, word);
    }
    buffer_add_string(to, "\r\n");
}

/* `verb` is check or set. Several rules go as a file. */
static void queue_change(struct client *client, const char *verb,
                         const struct policy_change *change)
{
    if (change->rule_count == 1) {
        buffer_printf(&client->output, "%s-policy ", verb);
        write_rule(&client->output, change->rules, ' ');
        return;
    }
    struct buffer rules = buffer_new(client->output.memory);
    for (size_t i = 0; i < change->rule_count; i++)
        write_rule(&rules, &change->rules[i], '=');
    if (rules.failed)
        out_of_memory();
    struct text file = change->rule_count > 0 ? buffer_text(&rules) : change->file;
    client_queue(client, "%s-policies %s %zu", verb, change->replaces ? "replace" : "merge",
                 file.length);
    client_queue_data(client, file);
    buffer_free(&rules);
}

/* False, with the change's `error` set, unless the reply starts with `word`. */
static bool read_reply(struct client *client, struct policy_change *change, const char *word,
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

/* A 2.0 server takes one key at a time, and cannot say what that would do. */
static bool check_for_2_0(struct policy_change *change)
{
    const json_t *policy = change->rules[0].policy;
    const char *lack = NULL;

    if (json_object_size(policy) > 1)
        lack = "set several keys at once: set them one at a time";
    else if (json_is_number(json_object_get(policy, "ttl")) && !change->may_delete)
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
    queue_change(client, "check", change);
    if (!read_reply(client, change, "OK", &reply))
        return false;
    change->effect =
        allocated(json_pack("{s:I, s:o}", "deletes", (json_int_t)yaml_number(reply.body, "deletes"),
                            "changes", yaml_list_to_json(reply.body)));
    return true;
}

bool policy_set(struct client *client, struct policy_change *change)
{
    struct reply reply;

    if (change->rule_count == 1 && json_object_size(change->rules[0].policy) == 0)
        return true;
    queue_change(client, "set", change);
    return read_reply(client, change, "POLICY_SET", &reply);
}
