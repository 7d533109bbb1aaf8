/* Job states, names, numbers and durations: parsing them, also as command-line arguments. */
#pragma once

#include "base/duration.h"
#include "base/name.h"
#include "base/number.h"

/* For "%.*s". */
#define TEXT_ARGS(text) (int)(text).length, (text).data

enum state { STATE_READY, STATE_DELAYED, STATE_RESERVED, STATE_BURIED, STATE_COUNT };

/* Sets of states. */
#define IN_STATE(state) (1U << (state))
#define ANY_STATE (IN_STATE(STATE_COUNT) - 1)
#define NOT_RESERVED (ANY_STATE & ~IN_STATE(STATE_RESERVED))

extern const char *const state_names[STATE_COUNT];
/* The keys of `stats` and `stats-tube` that count the jobs in each state. */
extern const char *const state_counters[STATE_COUNT];

static inline bool text_is(struct text text, const char *string)
{
    return text_equals(text, text_of(string));
}

/* Drops `prefix` from the front of `text`, if it is there. */
static inline bool text_skip(struct text *text, const char *prefix)
{
    if (!text_starts_with(*text, text_of(prefix)))
        return false;
    *text = text_after(*text, strlen(prefix));
    return true;
}

/* Takes the first word off `text`, and one space after it. */
static inline struct text text_take_word(struct text *text)
{
    struct text word = text_take_until(text, ' ');
    text_skip(text, " ");
    return word;
}

/* For "job%s". */
static inline const char *plural(uint64_t count)
{
    return count == 1 ? "" : "s";
}

/* Without white space at either end. */
struct text text_trim(struct text text);

/* Whether it is 1 to 200 printable ASCII characters, with no space, quote or backslash: safe as it
 * is in a command and in a JSON string. */
bool text_is_word(struct text text);

/* Cuts off what is too long to be a name. */
void name_copy(char to[static NAME_MAX_LENGTH + 1], struct text name);

bool state_parse(struct text name, enum state *state);

static inline uint64_t seconds_rounded_up(nanos duration)
{
    return (duration + SECOND - 1) / SECOND;
}

/* These read a command-line argument, or end the program with a usage error. */
const char *argument_tube(const char *argument);
const char *argument_tube_or_pattern(const char *argument);
/* Anything spelled like a tube name; `what` says what it is. */
struct text argument_name(const char *what, struct text argument);
enum state argument_state(const char *argument);
uint64_t argument_number(const char *what, const char *argument, uint64_t min, uint64_t max);
uint64_t argument_id(const char *argument);
nanos argument_duration(const char *what, const char *argument);
