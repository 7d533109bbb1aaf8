#include "protocol/policy_text.h"

#include "base/duration.h"
#include "yaml.h"

#include <ctype.h>
#include <stdio.h>

enum value_type { VALUE_COUNT, VALUE_WEIGHT, VALUE_SECONDS, VALUE_RATE, VALUE_TUBE, VALUE_SWITCH };

static const struct {
    const char *label, *rule;
} types[] = {
    [VALUE_COUNT] = {"<count>", "a whole number from 1 to 4294967295"},
    [VALUE_WEIGHT] = {"<count>", "a whole number from 1 to 1000000"},
    [VALUE_SECONDS] = {"<seconds>", "a time above 0, such as 30, 250ms, 10s, 5m, 2h or 7d"},
    [VALUE_RATE] = {"<rate>", "a count a second, or over a time, such as 20 or 100/1m"},
    [VALUE_TUBE] = {"<tube>", "a tube's name (" NAME_RULE ")"},
    [VALUE_SWITCH] = {"on", "on"},
};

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
    [POLICY_RATE] = {"rate", VALUE_RATE,
                     "Hand out this many jobs a second at most, or as N/SECONDS in that time"},
    [POLICY_TTL] = {"ttl", VALUE_SECONDS, "Expire a waiting job this long after it became ready"},
    [POLICY_UNIQUE] = {"unique", VALUE_SWITCH, "Add no job with the body of a waiting one"},
    [POLICY_MAX_CRASHES] = {"max-crashes", VALUE_COUNT,
                            "Bury a job after this many timeouts and lost connections"},
    [POLICY_BURST] = {"burst", VALUE_COUNT, "Let an idle tube save up this many turns of its rate"},
    [POLICY_LANES] = {"lanes", VALUE_SWITCH,
                      "Share the tube's workers fairly with the tubes named TUBE/ANYTHING"},
    [POLICY_WEIGHT] = {"weight", VALUE_WEIGHT,
                       "Give a lane this share of the workers; 1 unless set"},
};

_Static_assert(MAX_WEIGHT == 1000000, "the rule above must say so");

const char *policy_key_name(enum policy_key key)
{
    return keys[key].name;
}

const char *policy_counter_name(enum policy_counter counter)
{
    static const char *const names[POLICY_COUNTER_COUNT] = {
        [POLICY_EXHAUSTED] = "exhausted",
        [POLICY_EXPIRED] = "expired",
        [POLICY_DEDUPLICATED] = "deduplicated",
        [POLICY_REFUSED] = "refused",
    };
    return names[counter];
}

void policy_text_add_help(struct buffer *buffer)
{
    for (int key = 0; key < POLICY_KEY_COUNT; key++)
        buffer_printf(buffer, "  %-12s %-9s  %s\n", keys[key].name, types[keys[key].type].label,
                      keys[key].help);
}

void policy_text_add_value(struct buffer *buffer, const struct policy_settings *settings,
                           enum policy_key key)
{
    enum value_type type = keys[key].type;
    uint64_t value = settings->values[key];

    if (value == 0 || type == VALUE_SWITCH)
        buffer_add_string(buffer, value ? "on" : "off");
    else if (type == VALUE_SECONDS)
        buffer_add_seconds(buffer, value);
    else if (type == VALUE_TUBE)
        yaml_add_name(buffer, settings->dead_letter);
    else
        buffer_add_number(buffer, value);

    if (value > 0 && type == VALUE_RATE && settings->rate_period != SECOND) {
        buffer_add_string(buffer, "/");
        buffer_add_seconds(buffer, settings->rate_period);
    }
}

static bool parse_rate(struct text text, struct policy_settings *settings)
{
    settings->rate_period = SECOND;
    return number_parse(text_take_until(&text, '/'), UINT32_MAX, &settings->values[POLICY_RATE]) &&
           (text.length == 0 || duration_parse(text_after(text, 1), &settings->rate_period)) &&
           settings->rate_period > 0;
}

static bool parse_value(struct text text, enum policy_key key, struct policy_settings *settings)
{
    uint64_t *value = &settings->values[key];

    if (text_equals(text, text_of("off")))
        return true;
    *value = 1;
    switch (keys[key].type) {
    case VALUE_COUNT:
        return number_parse(text, UINT32_MAX, value) && *value > 0;
    case VALUE_WEIGHT:
        return number_parse(text, MAX_WEIGHT, value) && *value > 0;
    case VALUE_SECONDS:
        return duration_parse(text, value) && *value > 0;
    case VALUE_RATE:
        return parse_rate(text, settings) && *value > 0;
    case VALUE_TUBE:
        settings->dead_letter = text;
        return name_is_valid(text);
    default:
        return text_equals(text, text_of("on"));
    }
}

/* The reason is `'<word>' <complaint><detail>`, unless the word has a stray character. */
static enum result refuse(struct policy_error *error, struct text word, const char *complaint,
                          const char *detail)
{
    enum { SHOWN = 60 };
    char shown[SHOWN + 1] = "";

    for (size_t i = 0; i < min(word.length, SHOWN); i++) {
        bool is_plain = isprint((unsigned char)word.data[i]);
        shown[i] = (char)(is_plain ? word.data[i] : '?');
        if (!is_plain) {
            complaint = "has a character that is not plain ASCII, such as a no-break space or a "
                        "long dash: retype it, and save the file as UTF-8";
            detail = "";
        }
    }
    snprintf(error->reason, sizeof error->reason, "'%s%s' %s%s", shown,
             word.length > SHOWN ? "..." : "", complaint, detail);
    return RESULT_REFUSED;
}

/* What has been given for one tube or pattern. */
struct edit {
    uint32_t keys;
    struct policy_settings settings;
};

static enum result parse_pair(struct text name, struct text value, struct edit *edit,
                              struct policy_error *error)
{
    int key = 0;
    while (key < POLICY_KEY_COUNT && !text_equals(name, text_of(keys[key].name)))
        key++;
    if (key == POLICY_KEY_COUNT)
        return refuse(error, name, "is not a policy key", "");
    if (edit->keys & 1U << key)
        return refuse(error, name, "is given twice", "");
    edit->keys |= 1U << key;
    if (parse_value(value, key, &edit->settings))
        return RESULT_OK;

    char complaint[64];
    snprintf(complaint, sizeof complaint, "is no value for %s, which takes off or ",
             keys[key].name);
    return refuse(error, value, complaint, types[keys[key].type].rule);
}

static struct text take_word(struct text *text)
{
    while (text->length > 0 && isblank((unsigned char)text->data[0]))
        *text = text_after(*text, 1);
    struct text word = {text->data, 0};
    while (word.length < text->length && !isblank((unsigned char)word.data[word.length]))
        word.length++;
    *text = text_after(*text, word.length);
    return word;
}

static enum result add_edit(struct engine *engine, struct policy_change *change, struct text name,
                            const struct edit *edit, uint32_t line)
{
    /* Staged rules take many times the size of their text. */
    return memory_has_margin(engine->memory, 0) &&
                   policy_change_add(engine, change, name, edit->keys, &edit->settings, line)
               ? RESULT_OK
               : RESULT_NO_ROOM;
}

enum result policy_text_parse_pairs(struct engine *engine, struct policy_change *change,
                                    struct text name, struct text pairs, struct policy_error *error)
{
    struct edit edit = {0};

    error->line = 0;
    for (struct text key; (key = take_word(&pairs)).length > 0;) {
        if (parse_pair(key, take_word(&pairs), &edit, error) != RESULT_OK)
            return RESULT_REFUSED;
    }
    return add_edit(engine, change, name, &edit, 0);
}

/* Lines end in LF, CRLF or CR. */
static struct text take_line(struct text *text)
{
    struct text line = {text->data, 0};
    while (line.length < text->length && line.data[line.length] != '\n' &&
           line.data[line.length] != '\r')
        line.length++;
    *text = text_after(*text, line.length);
    *text = text_after(*text, text_starts_with(*text, text_of("\r\n")) ? 2 : text->length > 0);
    return line;
}

/* A name with no keys is not an error, since its keys may have been commented out. */
enum result policy_text_parse_line(struct engine *engine, struct policy_change *change,
                                   struct text *text, struct policy_error *error)
{
    static const struct text byte_order_mark = TEXT("\xef\xbb\xbf");
    struct text line = take_line(text);
    struct edit edit = {0};

    /* On any line, since files get joined. */
    if (text_starts_with(line, byte_order_mark))
        line = text_after(line, byte_order_mark.length);
    line = text_take_until(&line, '#');
    struct text name = take_word(&line);
    if (name.length == 0)
        return RESULT_OK;
    if (!name_is_valid(name) && !name_is_pattern(name))
        return refuse(error, name, "is not a tube's name, nor the start of one and a *: ",
                      "a name is " NAME_RULE);

    for (struct text word; (word = take_word(&line)).length > 0;) {
        struct text key = text_take_until(&word, '=');
        if (word.length == 0)
            return refuse(error, key, "is not of the form key=value, with no spaces", "");
        if (parse_pair(key, text_after(word, 1), &edit, error) != RESULT_OK)
            return RESULT_REFUSED;
    }
    return add_edit(engine, change, name, &edit, error->line);
}
