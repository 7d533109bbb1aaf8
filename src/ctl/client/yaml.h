/* The few shapes of YAML that servers send. A YAML library would refuse or misread what old
 * servers leave unquoted, such as `os: #1 SMP` and `name: 007`. */
#pragma once

#include "../util/json.h"

struct field {
    struct text key, value; /* the value without its quotes */
    bool quoted;
};

/* Takes the next `key: value` line off `yaml`, at any depth. */
bool yaml_take_field(struct text *yaml, struct field *field);

/* Takes the next entry of a list off `yaml`: all from after its dash up to the next. */
bool yaml_take_item(struct text *yaml, struct text *item);

/* The first value with this key; empty, or 0, if there is none. */
struct text yaml_value(struct text yaml, const char *key);
uint64_t yaml_number(struct text yaml, const char *key);

/* Replaces each \xNN in a quoted value with its byte. `to` may be where the value is. */
struct text yaml_unescape(char *to, struct text value);

/* A new object of the fields. `off` becomes null, and `on` true. A "note" may not be UTF-8. */
json_t *yaml_to_json(struct text yaml);
/* A new array with such an object for each entry of a list. */
json_t *yaml_list_to_json(struct text yaml);
