/* The keys of a tube's policy, and their values in JSON and on the wire. */
#pragma once

#include "../util/value.h"

#include <jansson.h>

enum { POLICY_WORD_SIZE = NAME_MAX_LENGTH + 1 };

/* What the key's value must be in JSON, in words; NULL if the key is unknown. */
const char *policy_takes(const char *key);

/* The value as set-policy takes it. False if the key is unknown or the value does not suit it. */
bool policy_word(const char *key, const json_t *value, char word[static POLICY_WORD_SIZE]);

/* A new object of the keys that a stats-policy reply shows as set. */
json_t *policy_from_stats(struct text yaml);

/* A new array of every key. */
json_t *policy_names(void);
