/* The policy command: lists all policies, shows or sets a tube's, or applies a file of them. A
 * change is first checked by the server, which says what is wrong with it or what it would do. */
#include "../client/policies.h"
#include "../client/request.h"
#include "../client/yaml.h"
#include "../util/fail.h"
#include "../util/lines.h"
#include "commands.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <unistd.h>

enum { FILE_SIZE_MAX = 1 << 20 };

/* The value as people write it. */
static const char *spell(const char *key, const json_t *value, char word[static POLICY_WORD_SIZE])
{
    if (policy_is_duration(key) && json_is_number(value))
        return duration_format_exact(word, json_duration(value));
    return policy_word(value, word) ? word : "?";
}

static void spell_field(json_t *object, const char *field, const char *key)
{
    char word[POLICY_WORD_SIZE];
    const json_t *value = json_object_get(object, field);

    if (value)
        json_object_set_new(object, field, json_string(spell(key, value, word)));
}

static void print_line(void *unused, const char *tube, json_t *policy)
{
    char word[POLICY_WORD_SIZE];
    const char *key;
    json_t *value;

    fputs(tube, stdout);
    json_object_foreach (policy, key, value)
        printf(" %s=%s", key, spell(key, value, word));
    putchar('\n');
}

static void collect(void *all, const char *tube, json_t *policy)
{
    json_object_set(all, tube, policy);
}

static void list_all(const struct ctl *ctl, struct client *client)
{
    if (!ctl_given(ctl, OPTION_JSON)) {
        policies_visit(client, print_line, NULL);
        return;
    }
    json_t *all = allocated(json_object());
    policies_visit(client, collect, all);
    ctl_print_json(all);
}

static void show(const struct ctl *ctl, struct client *client, const char *tube)
{
    client_queue(client, "stats-policy %s", tube);
    json_t *policy = yaml_to_json(request_about_tube(client, "OK", tube).body);

    for (const struct policy_key *key = policy_keys; key->name && !ctl_given(ctl, OPTION_JSON);
         key++)
        spell_field(policy, key->name, key->name);
    ctl_print_fields(ctl, policy);
}

static void print_effect(const struct ctl *ctl, json_t *effect)
{
    static const struct column columns[] = {
        {"TUBE", "tube", COLUMN_TEXT},
        {"KEY", "key", COLUMN_TEXT},
        {"FROM", "from", COLUMN_TEXT},
        {"TO", "to", COLUMN_TEXT},
        {0},
    };
    json_t *changes = json_object_get(effect, "changes"), *change;
    uint64_t deletes = (uint64_t)json_count(effect, "deletes");
    size_t i;

    if (ctl_given(ctl, OPTION_JSON)) {
        ctl_print_json(json_incref(effect));
        return;
    }
    json_array_foreach (changes, i, change) {
        spell_field(change, "from", json_name(change, "key"));
        spell_field(change, "to", json_name(change, "key"));
    }
    if (json_array_size(changes) > 0)
        ctl_print_rows(ctl, columns, json_incref(changes));
    else
        puts("nothing to change");
    if (deletes > 0)
        printf("this deletes %" PRIu64 " waiting job%s, past the ttl\n", deletes, plural(deletes));
}

/* Ends the program unless the user agrees. */
static void confirm(const struct ctl *ctl, const json_t *effect)
{
    uint64_t deletes = (uint64_t)json_count(effect, "deletes");

    if (!ctl_can_confirm(ctl) && deletes > 0)
        fail_usage("the ttl deletes %" PRIu64
                   " waiting job%s for good; with no terminal to ask on, "
                   "it needs --yes",
                   deletes, plural(deletes));
    if (!ctl_can_confirm(ctl))
        fail_usage("nothing was changed; with no terminal to ask on, it needs --yes");
    if (deletes > 0 ? !ctl_confirm(ctl, "Delete %" PRIu64 " waiting job%s, past the ttl,", deletes,
                                   plural(deletes))
                    : !ctl_confirm(ctl, "Make these changes"))
        fail("nothing was changed");
}

/* Takes KEY=VALUE, or KEY and VALUE, off the operands. */
static void take_setting(char ***operands, json_t *policy)
{
    struct text rest = text_of(*(*operands)++), name = text_take_until(&rest, '=');
    char key[NAME_MAX_LENGTH + 1];

    if (!policy_is_word(name))
        fail_usage("'%.*s' is not a policy: see 'beanstalkctl help policy'", TEXT_ARGS(name));
    name_copy(key, name);
    const char *value = text_skip(&rest, "=") ? rest.data : *(*operands)++;
    if (!value || !policy_is_word(text_of(value)))
        fail_usage("%s needs a value of one word, as in %s=off", key, key);
    /* Durations such as 1h30m are this tool's own spelling. */
    json_object_set_new(policy, key,
                        policy_is_duration(key) && strcmp(value, "off") != 0
                            ? json_seconds(argument_duration(key, value))
                            : json_string(value));
}

static void set(const struct ctl *ctl, struct client *client, const struct policy_rule *rule)
{
    struct policy_change change = {
        .rules = rule, .rule_count = 1, .may_delete = ctl_given(ctl, OPTION_YES)};
    bool dry_run = ctl_given(ctl, OPTION_DRY_RUN);

    if (dry_run)
        request_version(client, SERVER_2_1, "check-policy");
    if (!policy_check(client, &change))
        (change.invalid ? fail_usage : fail)("%s; nothing was changed", change.error);
    if (dry_run)
        print_effect(ctl, change.effect);
    else if (json_count(change.effect, "deletes") > 0)
        confirm(ctl, change.effect);
    if (!dry_run && !policy_set(client, &change))
        fail("cannot set the policy: %s", change.error);
    json_decref(change.effect);
}

static void apply_text(const struct ctl *ctl, struct client *client, const char *file,
                       struct text text)
{
    struct policy_change change = {.file = text, .replaces = !ctl_given(ctl, OPTION_MERGE)};

    if (!policy_check(client, &change))
        fail("%s: %s; nothing was changed", file, change.error);
    bool differs = json_array_size(json_object_get(change.effect, "changes")) > 0;
    /* An empty file is what a failed `beanstalkctl policy >FILE` leaves. */
    if (differs && text_trim(text).length == 0)
        fail("%s is empty; to clear every policy, apply a file with only a # comment", file);
    print_effect(ctl, change.effect);
    if (!ctl_given(ctl, OPTION_DRY_RUN) && differs) {
        confirm(ctl, change.effect);
        if (!policy_set(client, &change))
            fail("cannot apply %s: %s", file, change.error);
    }
    json_decref(change.effect);
}

static void apply_file(struct ctl *ctl, const char *file)
{
    bool is_input = strcmp(file, "-") == 0;
    int fd = is_input ? STDIN_FILENO : open(file, O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        fail("cannot read %s: %s", file, error_text(errno));

    struct lines input = lines_new(&ctl->memory, fd, FILE_SIZE_MAX);
    const char *name = is_input ? "the input" : file;
    struct text text = lines_read_all(&input, name);
    if (text.length > FILE_SIZE_MAX)
        fail("%s is bigger than 1 MiB, the limit for policies", name);
    request_version(ctl_connect(ctl), SERVER_2_1, "policy files");
    apply_text(ctl, &ctl->client, name, text);
    lines_free(&input);
    if (!is_input)
        close(fd);
}

int command_policy(struct ctl *ctl, char **operands)
{
    const char *file = ctl->options.values[OPTION_FILE];

    if (file && operands[0])
        fail_usage("--file names its own tubes, and takes no TUBE");
    if (file) {
        apply_file(ctl, file);
        return 0;
    }
    options_allow(&ctl->options, ~TAKES(MERGE), "policy, unless there is --file");
    struct policy_rule rule = {.tube = *operands ? argument_tube_or_pattern(*operands++) : NULL,
                               .policy = allocated(json_object())};
    while (*operands)
        take_setting(&operands, rule.policy);

    struct client *client = ctl_connect(ctl);
    request_version(client, SERVER_2_0, "policies");
    if (rule.tube && name_is_pattern(text_of(rule.tube)))
        request_version(client, SERVER_2_1, "patterns");
    if (!rule.tube)
        list_all(ctl, client);
    else if (json_object_size(rule.policy) == 0)
        show(ctl, client, rule.tube);
    else
        set(ctl, client, &rule);
    json_decref(rule.policy);
    return 0;
}
