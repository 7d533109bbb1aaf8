/* The commands that set, check and show policies. */
#include "handlers.h"
#include "protocol/policy_text.h"
#include "yaml.h"

#include <stdio.h>

/* What a change's reply is to say. It is kept in the session's cursor while the change runs. */
enum answer {
    ANSWER_BARE,   /* set-policy: some clients compare the whole line */
    ANSWER_REASON, /* why it is refused */
    ANSWER_CHECK,  /* that, or what it would do */
};

static void reply_refused(struct session *session, enum answer answer, uint32_t line,
                          const char *reason)
{
    char text[sizeof(struct policy_error) + 32];

    if (answer == ANSWER_BARE) {
        reply_refusal(session, OUTCOME_BAD_FORMAT);
        return;
    }
    snprintf(text, sizeof text, "line %u: %s", line, reason);
    reply_refusal_because(session, OUTCOME_BAD_FORMAT, text_of(line > 0 ? text : reason));
}

static void add_setting(struct buffer *buffer, const char *label,
                        const struct policy_settings *settings, enum policy_key key)
{
    buffer_add_string(buffer, label);
    policy_text_add_value(buffer, settings, key);
    buffer_add_string(buffer, "\n");
}

static void add_differences(const struct engine *engine, const struct policy_rule *rule,
                            struct buffer *buffer)
{
    struct text name = policy_rule_name(rule);
    const struct policy_rule *present = policy_rule_find(engine, name);
    struct policy_settings from = present ? present->settings : (struct policy_settings){0};

    for (int key = 0; key < POLICY_KEY_COUNT; key++) {
        if (policy_settings_agree(&from, &rule->settings, key))
            continue;
        yaml_name(buffer, "- tube: ", name);
        yaml_word(buffer, "  key: ", text_of(policy_key_name(key)));
        add_setting(buffer, "  from: ", &from, key);
        add_setting(buffer, "  to: ", &rule->settings, key);
    }
}

static void reply_check(struct session *session, const struct policy_outcome *outcome)
{
    struct buffer *buffer = reply_buffer(session);
    struct text changes = buffer_text(&outcome->report);
    size_t start = reply_begin_data(session);

    yaml_start(buffer);
    yaml_number(buffer, "deletes: ", outcome->deletes);
    buffer_add_string(buffer, changes.length > 0 ? "changes:\n" : "changes: []\n");
    buffer_add_text(buffer, changes);
    reply_end_data(session, start);
}

void policies_answer(struct session *session, enum result result,
                     const struct policy_change *change)
{
    const struct policy_outcome *outcome = policy_change_outcome(change);
    enum answer answer = session->cursor.id;

    session->phase = PHASE_LINE;
    if (result == RESULT_REFUSED)
        reply_refused(session, answer, outcome->error.line, outcome->error.reason);
    else if (result == RESULT_OK && answer == ANSWER_CHECK)
        reply_check(session, outcome);
    else
        reply_to_change(session, result, "POLICY_SET");
}

static void change_policies(struct session *session, const struct request *request,
                            enum policy_mode mode, enum answer answer)
{
    struct engine *engine = engine_of(session);
    struct policy_change *change = policy_change_new(engine, mode);
    struct policy_error error;
    enum result result = RESULT_OK;

    if (!change) {
        reply_failure(session, RESULT_NO_ROOM);
        return;
    }
    if (answer == ANSWER_CHECK)
        policy_change_make_dry_run(change, add_differences);
    if (!command_has_body(request->command))
        result = policy_text_parse_pairs(engine, change, request->arguments[0].text, request->tail,
                                         &error);
    else if (!policy_change_set_text(engine, change, request->body, policy_text_parse_line))
        result = RESULT_NO_ROOM;

    if (result == RESULT_OK) {
        session->phase = PHASE_IN_TASK;
        session->cursor.id = answer;
        policy_change_start(engine, change, session->client);
        return;
    }
    policy_change_free(engine, change);
    if (result == RESULT_REFUSED)
        reply_refused(session, answer, error.line, error.reason);
    else
        reply_failure(session, result);
}

void run_set_policy(struct session *session, const struct request *request)
{
    change_policies(session, request, POLICY_MERGE, ANSWER_BARE);
}

void run_check_policy(struct session *session, const struct request *request)
{
    change_policies(session, request, POLICY_MERGE, ANSWER_CHECK);
}

static void change_by_text(struct session *session, const struct request *request,
                           enum answer answer)
{
    struct text mode = request->arguments[0].text;

    if (text_equals(mode, text_of("merge")))
        change_policies(session, request, POLICY_MERGE, answer);
    else if (text_equals(mode, text_of("replace")))
        change_policies(session, request, POLICY_REPLACE, answer);
    else
        reply_refused(session, answer, 0, "the first argument is merge or replace");
}

void run_set_policies(struct session *session, const struct request *request)
{
    change_by_text(session, request, ANSWER_REASON);
}

void run_check_policies(struct session *session, const struct request *request)
{
    change_by_text(session, request, ANSWER_CHECK);
}

static void add_key(struct buffer *buffer, const char *indent,
                    const struct policy_settings *settings, enum policy_key key)
{
    buffer_add_string(buffer, indent);
    buffer_add_string(buffer, policy_key_name(key));
    add_setting(buffer, ": ", settings, key);
}

void run_stats_policy(struct session *session, const struct request *request)
{
    struct text name = request->arguments[0].text;
    struct policy_settings settings = policy_in_force(engine_of(session), name);
    const struct tube *tube = tube_find(engine_of(session), name);

    if (!tube && policy_settings_are_empty(&settings)) {
        reply_failure(session, RESULT_NOT_FOUND);
        return;
    }
    struct buffer *buffer = reply_buffer(session);
    size_t start = reply_begin_data(session);

    yaml_start(buffer);
    yaml_name(buffer, "name: ", name);
    for (int key = 0; key < POLICY_KEY_COUNT; key++)
        add_key(buffer, "", &settings, key);
    for (int counter = 0; counter < POLICY_COUNTER_COUNT; counter++) {
        buffer_add_string(buffer, policy_counter_name(counter));
        yaml_number(buffer, ": ", tube && tube->policy ? tube->policy->counts[counter] : 0);
    }
    reply_end_data(session, start);
}

/* The cursor is the serial of the rule to go on from. */
static bool list_one_rule(struct session *session, size_t start)
{
    struct buffer *buffer = reply_buffer(session);
    const struct policy_rule *rule = policy_rule_find_from(engine_of(session), session->cursor.id);

    if (!rule) {
        buffer_add_string(buffer, session->cursor.id == 0 ? "[]\n" : "");
        reply_end_data(session, start);
        return false;
    }
    yaml_name(buffer, "- tube: ", policy_rule_name(rule));
    for (int key = 0; key < POLICY_KEY_COUNT; key++) {
        if (rule->settings.values[key])
            add_key(buffer, "  ", &rule->settings, key);
    }
    session->cursor.id = rule->serial + 1;
    return true;
}

void run_list_policies(struct session *session, const struct request *request)
{
    static const struct slicer slicer = {.step = list_one_rule};
    size_t start = reply_begin_data(session);

    yaml_start(reply_buffer(session));
    reply_in_slices(session, start, &slicer, (union cursor){.id = 0});
}
