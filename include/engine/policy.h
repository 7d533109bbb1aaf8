/* Policies: what an operator sets on tubes, for clients that know nothing of it.
 *
 * A rule is all that has been set for one tube's name, or for one pattern. A tube's policy is the
 * result of all the rules that match it. It is worked out when the tube is made and when rules
 * change, so that a job never looks a rule up. */
#pragma once

#include "base/buffer.h"
#include "engine/client.h"

/* Stored by number: add new ones at the end. */
enum policy_key {
    POLICY_MAX_ATTEMPTS,
    POLICY_DEAD_LETTER,
    POLICY_BACKOFF,
    POLICY_BACKOFF_MAX,
    POLICY_MAX_JOBS,
    POLICY_MAX_RESERVED,
    POLICY_RATE,
    POLICY_TTL,
    POLICY_UNIQUE,
    POLICY_MAX_CRASHES,
    POLICY_BURST,
    POLICY_LANES,
    POLICY_WEIGHT,
    POLICY_KEY_COUNT,
};

_Static_assert(POLICY_KEY_COUNT <= 32, "sets of keys are 32-bit masks");

/* All zero has every key off. */
struct policy_settings {
    uint64_t values[POLICY_KEY_COUNT]; /* a count, a duration in nanos or 1; always 0 for off */
    nanos rate_period;                 /* while `rate` is on */
    struct text dead_letter;           /* while `dead-letter` is on; borrowed */
};

bool policy_settings_are_empty(const struct policy_settings *settings);
bool policy_settings_agree(const struct policy_settings *a, const struct policy_settings *b,
                           enum policy_key key);

/* What a tube's policy has done, in it and its lanes, since it has had one. */
enum policy_counter {
    POLICY_EXHAUSTED,
    POLICY_EXPIRED,
    POLICY_DEDUPLICATED,
    POLICY_REFUSED,
    POLICY_COUNTER_COUNT,
};

struct policy {
    struct policy_settings settings;
    struct symbol *dead_letter;
    uint64_t counts[POLICY_COUNTER_COUNT];
    struct heap by_age;   /* under `ttl`; has room for all the tube's jobs */
    struct table by_body; /* under `unique` */
};

/* These two also take a tube that has no policy. */
const struct policy_settings *policy_of(const struct tube *tube);
bool policy_is_set(const struct tube *tube);
/* What a tube of that name has or would have; or what is set for that pattern. */
struct policy_settings policy_in_force(const struct engine *engine, struct text name);
/* Whether some rule sends dead letters to it. */
bool policy_is_dead_letter_tube(const struct engine *engine, const struct tube *tube);

struct policy_rule {
    struct table_node by_name;
    struct policy_settings settings;
    struct symbol *dead_letter;
    /* The rule holds a reference to each. Both are NULL for a pattern. */
    struct tube *tube, *dead_letter_tube;
    uint32_t from_file; /* a bit for each key that the policy file set */
    uint32_t edited;    /* while it is part of a change, a bit for each key that was given */
    uint32_t line;      /* while it is part of a change, its line in the text, for errors */
    uint64_t serial;    /* rises with each new rule */
    struct journal_item item;
    uint8_t name_length;
    char name[];
};

static inline struct text policy_rule_name(const struct policy_rule *rule)
{
    return (struct text){rule->name, rule->name_length};
}

static inline bool policy_rule_is_pattern(const struct policy_rule *rule)
{
    return rule->name[rule->name_length - 1] == '*';
}

/* `name` is a tube's or a pattern. NULL, or an empty rule, if nothing is set for it. */
const struct policy_rule *policy_rule_find(const struct engine *engine, struct text name);
/* The oldest rule that sets something and whose serial is at least this, or NULL. */
const struct policy_rule *policy_rule_find_from(const struct engine *engine, uint64_t serial);

/* Changing rules. A change is made whole or not at all, and changes take turns. */

enum policy_mode {
    POLICY_MERGE,   /* keys that are not given stay */
    POLICY_REPLACE, /* they are cleared, in every rule */
    POLICY_FILE,    /* they are cleared if an earlier change in this mode set them */
};

struct policy_error {
    uint32_t line;    /* 0 if no one line is at fault */
    char reason[320]; /* printable ASCII */
};

struct policy_outcome {
    struct policy_error error; /* with RESULT_REFUSED */
    size_t rule_count;         /* how many rules it changes */
    uint64_t deletes;          /* of a dry run: waiting jobs that would be deleted at once */
    struct buffer report;      /* of a dry run: what its policy_describer wrote */
};

/* The engine does not know how policies are written. These two do, and it calls them in slices. */

/* Takes a line off `text`, and passes it to policy_change_add. RESULT_REFUSED, with the error's
 * reason set, for a bad line; or RESULT_NO_ROOM. */
typedef enum result policy_parser(struct engine *engine, struct policy_change *change,
                                  struct text *text, struct policy_error *error);
/* Writes how a rule of a dry run differs from the present one. */
typedef void policy_describer(const struct engine *engine, const struct policy_rule *rule,
                              struct buffer *report);

/* NULL if memory ran out. */
struct policy_change *policy_change_new(struct engine *engine, enum policy_mode mode);
/* A dry run finds out all that a real one would, and changes nothing. */
void policy_change_make_dry_run(struct policy_change *change, policy_describer *describe);
/* Keeps a copy of the text, to be parsed when the change runs. False if there is no room for it. */
bool policy_change_set_text(struct engine *engine, struct policy_change *change, struct text text,
                            policy_parser *parse);
/* Gives the `keys`, a bit for each, of a tube or pattern. False if memory ran out. */
bool policy_change_add(struct engine *engine, struct policy_change *change, struct text name,
                       uint32_t keys, const struct policy_settings *settings, uint32_t line);
/* Instead of starting it. */
void policy_change_free(struct engine *engine, struct policy_change *change);

/* Takes over the change, and runs it as a task (see bulk.h) that ends in `policy_ended`. */
enum result policy_change_start(struct engine *engine, struct policy_change *change,
                                struct client *client);
/* The same for the server itself. `ended` is called unless the engine is freed first. */
void policy_change_submit(struct engine *engine, struct policy_change *change,
                          void (*ended)(void *owner, enum result result,
                                        const struct policy_change *change),
                          void *owner);
/* For the start: runs the change in progress without a break, so that no timer fires under the old
 * rules. False if it had to stop and wait for memory. */
bool policy_change_hurry(struct engine *engine);

const struct policy_outcome *policy_change_outcome(const struct policy_change *change);
