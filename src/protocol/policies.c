/* Tube policies in words. */
#include "engine/policy.h"
#include "handlers.h"
#include "yaml.h"

enum value_type { VALUE_COUNT, VALUE_SECONDS, VALUE_TUBE, VALUE_SWITCH };

static const struct {
    const char *name;
    enum value_type type;
    const char *help;
} keys[POLICY_KEY_COUNT] = {
    [POLICY_MAX_ATTEMPTS] = {"max-attempts", VALUE_COUNT,
                             "Bury a job when this many reservations have not finished it"},
    [POLICY_DEAD_LETTER] = {"dead-letter", VALUE_TUBE,
                            "Send exhausted and expired jobs to this tube instead"},
    [POLICY_BACKOFF] = {"backoff", VALUE_SECONDS,
                        "Delay a job that comes back, twice as long each time"},
    [POLICY_BACKOFF_MAX] = {"backoff-max", VALUE_SECONDS,
                            "Stop doubling at this delay; an hour unless set"},
    [POLICY_MAX_JOBS] = {"max-jobs", VALUE_COUNT, "Refuse puts while the tube holds this many"},
    [POLICY_MAX_RESERVED] = {"max-reserved", VALUE_COUNT, "Let workers hold this many at most"},
    [POLICY_RATE] = {"rate", VALUE_COUNT, "Hand out this many jobs a second at most"},
    [POLICY_TTL] = {"ttl", VALUE_SECONDS, "Expire ready and delayed jobs that are older than this"},
    [POLICY_UNIQUE] = {"unique", VALUE_SWITCH, "Add no job with the body of a waiting one"},
};

void policies_add_help(struct buffer *buffer)
{
    static const char *const labels[] = {"<count>", "<seconds>", "<tube>", "on"};
    for (int key = 0; key < POLICY_KEY_COUNT; key++)
        buffer_printf(buffer, "  %-12s %-9s  %s\n", keys[key].name, labels[keys[key].type],
                      keys[key].help);
}

static bool parse_value(struct text text, struct policy_setting *setting)
{
    if (text_equals(text, text_of("off")))
        return true;
    setting->value = 1;
    switch (keys[setting->key].type) {
    case VALUE_COUNT:
        return number_parse(text, UINT32_MAX, &setting->value) && setting->value > 0;
    case VALUE_SECONDS:
        return number_parse_seconds(text, &setting->value) && setting->value > 0;
    case VALUE_TUBE:
        setting->tube = text;
        return name_is_valid(text);
    default:
        return text_equals(text, text_of("on"));
    }
}

static bool parse_setting(struct text name, struct text value, struct policy_setting *setting)
{
    for (int key = 0; key < POLICY_KEY_COUNT; key++) {
        if (text_equals(name, text_of(keys[key].name))) {
            *setting = (struct policy_setting){.key = key};
            return parse_value(value, setting);
        }
    }
    return false;
}

void run_set_policy(struct session *session, const struct request *request)
{
    const struct argument *arguments = request->arguments;
    struct policy_setting setting;
    enum result result = RESULT_REFUSED;

    operate_expect_task(session, NULL);
    if (parse_setting(arguments[1].text, arguments[2].text, &setting))
        result = policy_set(engine_of(session), session->client, arguments[0].text, setting);
    operate_answer_task(session, result, 0);
}

static void add_setting(struct buffer *buffer, struct policy_setting setting)
{
    enum value_type type = keys[setting.key].type;

    buffer_add_string(buffer, keys[setting.key].name);
    if (setting.value == 0 || type == VALUE_SWITCH)
        yaml_word(buffer, ": ", text_of(setting.value ? "on" : "off"));
    else if (type == VALUE_COUNT)
        yaml_number(buffer, ": ", setting.value);
    else if (type == VALUE_SECONDS)
        yaml_seconds(buffer, ": ", setting.value);
    else
        yaml_name(buffer, ": ", setting.tube);
}

void run_stats_policy(struct session *session, const struct request *request)
{
    const struct tube *tube = named_tube(session, request);
    if (!tube)
        return;

    struct buffer *buffer = reply_buffer(session);
    struct policy_counts counts = tube->policy ? tube->policy->counts : (struct policy_counts){0};
    size_t start = reply_begin_data(session);

    yaml_start(buffer);
    yaml_name(buffer, "name: ", tube_name(tube));
    for (int key = 0; key < POLICY_KEY_COUNT; key++)
        add_setting(buffer, policy_get(tube, key));
    yaml_number(buffer, "exhausted: ", counts.exhausted);
    yaml_number(buffer, "expired: ", counts.expired);
    yaml_number(buffer, "deduplicated: ", counts.deduplicated);
    yaml_number(buffer, "refused: ", counts.refused);
    reply_end_data(session, start);
}
