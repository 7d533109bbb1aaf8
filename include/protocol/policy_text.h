/* Policies in words: their keys and values, and the policy file.
 *
 *     # A tube or a pattern, and then its keys.
 *     mail    max-attempts=5 backoff=10s dead-letter=failed
 *     sms*    rate=100/1m
 */
#pragma once

#include "base/buffer.h"
#include "engine/policy.h"

enum { POLICY_TEXT_MAX = 1 << 20 };

/* Parses the policy file, for policy_change_set_text. */
policy_parser policy_text_parse_line;
/* Adds `<key> <value>`, one or more times, to the change. Returns as a policy_parser does. */
enum result policy_text_parse_pairs(struct engine *engine, struct policy_change *change,
                                    struct text name, struct text pairs,
                                    struct policy_error *error);

const char *policy_key_name(enum policy_key key);
const char *policy_counter_name(enum policy_counter counter);

/* As a YAML scalar that reads back as the same value. */
void policy_text_add_value(struct buffer *buffer, const struct policy_settings *settings,
                           enum policy_key key);
/* A line for each key. */
void policy_text_add_help(struct buffer *buffer);
