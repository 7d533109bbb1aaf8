/* Reads and makes JSON strings, counts and durations. A missing value, or one of another type,
 * reads as 0 or "". */
#pragma once

#include "value.h"

#include <jansson.h>

static inline struct text json_text(const json_t *string)
{
    return json_is_string(string)
               ? (struct text){json_string_value(string), json_string_length(string)}
               : text_of("");
}

static inline const char *json_name(const json_t *object, const char *key)
{
    return json_text(json_object_get(object, key)).data;
}

/* A name as an object's key. Jansson before 2.14 takes only keys that end in a NUL. */
#define JSON_KEY(name) json_key((char[NAME_MAX_LENGTH + 1]){0}, name)

static inline const char *json_key(char space[static NAME_MAX_LENGTH + 1], struct text name)
{
    name_copy(space, name);
    return space;
}

static inline json_int_t json_count(const json_t *object, const char *key)
{
    return json_integer_value(json_object_get(object, key));
}

/* A new number of seconds: an integer if it can be. */
static inline json_t *json_seconds(nanos duration)
{
    return duration % SECOND == 0 ? json_integer((json_int_t)(duration / SECOND))
                                  : json_real((double)duration / SECOND);
}

/* The reverse, to the nearest millisecond. */
static inline nanos json_duration(const json_t *seconds)
{
    nanos half_milliseconds = (nanos)(json_number_value(seconds) * 2000);
    return (half_milliseconds + 1) / 2 * MILLISECOND;
}
