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

/* A JSON value as set-policy takes it. False if it cannot be one word. */
bool policy_word(const json_t *value, char word[static POLICY_WORD_SIZE]);

/* Calls `visit` for each tube or pattern, with an object of the keys that are set on it. The
 * visitor must not use the client. Ends the program on a failure. */
typedef void policy_visitor(void *context, const char *tube, json_t *policy);
void policies_visit(struct client *client, policy_visitor *visit, void *context);

/* Keys of one tube or pattern, to be set all at once or not at all. */
struct policy_change {
    const char *tube;
    json_t *policy;  /* an object whose keys are words, and whose values policy_word accepts */
    bool may_delete; /* the user has agreed beforehand */

    json_t *effect;         /* from policy_check: see policy_effect. The caller frees it */
    char error[ERROR_SIZE]; /* after a failure */
    bool invalid;           /* the failure is a bad key or value */
};

/* Asks whether the change is valid, and what it would do. A 2.0 server leaves `effect` NULL. */
bool policy_check(struct client *client, struct policy_change *change);
bool policy_set(struct client *client, struct policy_change *change);

/* Reads the reply to any command that checks or sets policies. False, with the change's `error`
 * set, unless it starts with `word`. */
bool policy_read_reply(struct client *client, struct policy_change *change, const char *word,
                       struct reply *reply);

/* From the reply to a check: {"deletes": N, "changes": [{"tube", "key", "from", "to"}...]}. */
json_t *policy_effect(struct text yaml);
