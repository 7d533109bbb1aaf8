/* The policy command. */
#include "policy.h"

#include "../client/request.h"
#include "../client/yaml.h"
#include "../display/grid.h"
#include "../util/fail.h"
#include "commands.h"

static const struct key {
    const char *name;
    enum { KIND_COUNT, KIND_DURATION, KIND_TUBE, KIND_SWITCH } kind;
} keys[] = {
    {"max-attempts", KIND_COUNT},   {"dead-letter", KIND_TUBE}, {"backoff", KIND_DURATION},
    {"backoff-max", KIND_DURATION}, {"max-jobs", KIND_COUNT},   {"max-reserved", KIND_COUNT},
    {"rate", KIND_COUNT},           {"ttl", KIND_DURATION},     {"unique", KIND_SWITCH},
};

enum { KEY_COUNT = sizeof keys / sizeof *keys };

static const struct key *find_key(struct text name)
{
    for (const struct key *key = keys; key < keys + KEY_COUNT; key++) {
        if (text_is(name, key->name))
            return key;
    }
    return NULL;
}

const char *policy_takes(const char *key)
{
    static const char *const kinds[] = {[KIND_COUNT] = "a whole number above 0",
                                        [KIND_DURATION] = "a number of seconds above 0",
                                        [KIND_TUBE] = "a tube name",
                                        [KIND_SWITCH] = "true or false"};
    const struct key *known = find_key(text_of(key));
    return known ? kinds[known->kind] : NULL;
}

bool policy_word(const char *key, const json_t *value, char word[static POLICY_WORD_SIZE])
{
    const struct key *known = find_key(text_of(key));

    if (!known)
        return false;
    if (json_is_null(value) || json_is_boolean(value)) {
        name_copy(word, text_of(json_is_true(value) ? "on" : "off"));
        return json_is_null(value) || known->kind == KIND_SWITCH;
    }
    if (json_is_string(value)) {
        name_copy(word, json_text(value));
        return known->kind == KIND_TUBE && name_is_valid(json_text(value));
    }
    if (json_number_value(value) <= 0 || json_number_value(value) > UINT32_MAX)
        return false;
    *number_write_seconds(word, json_duration(value)) = '\0';
    return known->kind == KIND_DURATION || (known->kind == KIND_COUNT && json_is_integer(value));
}

json_t *policy_from_stats(struct text yaml)
{
    json_t *stats = yaml_to_json(yaml), *policy = allocated(json_object());

    for (const struct key *key = keys; key < keys + KEY_COUNT; key++) {
        json_t *value = json_object_get(stats, key->name);
        if (value && !json_is_null(value))
            json_object_set(policy, key->name, value);
    }
    json_decref(stats);
    return policy;
}

json_t *policy_names(void)
{
    json_t *names = allocated(json_array());
    for (const struct key *key = keys; key < keys + KEY_COUNT; key++)
        json_array_append_new(names, json_string(key->name));
    return names;
}

static json_t *argument_value(const struct key *key, const char *argument)
{
    if (strcmp(argument, "off") == 0)
        return json_null();
    if (key->kind == KIND_COUNT)
        return json_integer((json_int_t)argument_number(key->name, argument, 1, UINT32_MAX));
    if (key->kind == KIND_DURATION)
        return json_seconds(argument_duration(key->name, argument));
    if (key->kind == KIND_TUBE)
        return json_string(argument_tube(argument));
    if (strcmp(argument, "on") != 0)
        fail_usage("%s takes on or off, not '%s'", key->name, argument);
    return json_true();
}

/* Takes KEY=VALUE, or KEY and VALUE, off the operands. */
static const struct key *take_setting(char ***operands, char word[static POLICY_WORD_SIZE])
{
    struct text rest = text_of(*(*operands)++), name = text_take_until(&rest, '=');
    const struct key *key = find_key(name);

    if (!key)
        fail_usage("'%.*s' is not a policy: see 'beanstalkctl help policy'", TEXT_ARGS(name));
    const char *argument = text_skip(&rest, "=") ? rest.data : *(*operands)++;
    if (!argument)
        fail_usage("%s needs a value, as in %s=off", key->name, key->name);
    json_t *value = argument_value(key, argument);
    if (!policy_word(key->name, value, word))
        fail_usage("%s cannot be %s; to clear it, use off", key->name, argument);
    json_decref(value);
    return key;
}

static void set_policy(struct client *client, const char *tube, const struct key *key,
                       const char *word)
{
    struct reply reply;

    client_queue(client, "set-policy %s %s %s", tube, key->name, word);
    if (client_read_is(client, &reply, "POLICY_SET"))
        return;
    if (key->kind == KIND_TUBE && text_is(reply.word, "BAD_FORMAT"))
        fail("dead letters from %s cannot go to %s: they would come back in a cycle", tube, word);
    client_reject(client, &reply);
    fail("cannot set %s: %s", key->name, client->error);
}

static void print_policy(const struct ctl *ctl, json_t *policy)
{
    for (const struct key *key = keys; key < keys + KEY_COUNT && !ctl_given(ctl, OPTION_JSON);
         key++) {
        char text[DURATION_SIZE];
        json_t *value = json_object_get(policy, key->name);
        if (json_is_null(value) || json_is_true(value))
            json_object_set_new(policy, key->name, json_string(json_is_true(value) ? "on" : "off"));
        else if (key->kind == KIND_DURATION)
            json_object_set_new(policy, key->name,
                                json_string(duration_format(text, json_duration(value))));
    }
    ctl_print_fields(ctl, policy);
}

int command_policy(struct ctl *ctl, char **operands)
{
    const char *tube = argument_tube(*operands++);
    char word[POLICY_WORD_SIZE];

    /* A mistake in the last setting must not leave the first ones made. */
    for (char **rest = operands; *rest;)
        take_setting(&rest, word);
    struct client *client = ctl_connect(ctl);
    request_extended(client, "policies");
    for (char **rest = operands; *rest;)
        set_policy(client, tube, take_setting(&rest, word), word);
    if (!*operands) {
        client_queue(client, "stats-policy %s", tube);
        print_policy(ctl, yaml_to_json(request_about_tube(client, "OK", tube).body));
    }
    return 0;
}
