/* Reads and sets policies. The server checks the keys and values; this only carries them. */
#pragma once

#include "../util/json.h"
#include "client.h"

/* The known keys, for completion and for showing durations. Ends with one that has no name. */
extern const struct policy_key {
    const char *name;
    bool is_duration;
} policy_keys[];

bool policy_is_duration(const char *key);

enum { POLICY_WORD_SIZE = NAME_MAX_LENGTH + 1 };

/* Whether it can be sent as a key or a value. In a policy file, # would start a comment. */
bool policy_is_word(struct text text);

/* A JSON value as set-policy takes it. False if it cannot be one word. */
bool policy_word(const json_t *value, char word[static POLICY_WORD_SIZE]);

/* Calls `visit` for each tube or pattern, with an object of the keys that are set on it. The
 * visitor must not use the client. Ends the program on a failure. */
typedef void policy_visitor(void *context, const char *tube, json_t *policy);
void policies_visit(struct client *client, policy_visitor *visit, void *context);

/* Keys of one tube or pattern. */
struct policy_rule {
    const char *tube;
    json_t *policy; /* an object whose keys are words, and whose values policy_word accepts */
};

/* Rules, or else the text of a policy file, to be set all at once or not at all. A 2.0 server takes
 * only a single rule. */
struct policy_change {
    const struct policy_rule *rules;
    size_t rule_count;
    struct text file;
    bool replaces;   /* the keys that the file lacks are cleared */
    bool may_delete; /* the user has agreed beforehand */

    /* From policy_check: {"deletes": N, "changes": [{"tube", "key", "from", "to"}...]}. The caller
     * frees it. */
    json_t *effect;
    char error[ERROR_SIZE]; /* after a failure */
    bool invalid;           /* the failure is a bad key or value */
};

/* Asks whether the change is valid, and what it would do. A 2.0 server leaves `effect` NULL. */
bool policy_check(struct client *client, struct policy_change *change);
bool policy_set(struct client *client, struct policy_change *change);
