/* Reads the values of flags as people write them, and as beanstalkd 1.12 took them. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* The value without the blanks around it. A container's exec form makes one argument of "-b /data",
 * and a script from Windows ends its lines in CR. Cuts `value` short in place. */
char *flag_value_trim(char *value);

/* Whether more flags follow within the value, as in the one argument "-b /data -p 11300". */
bool flag_value_holds_flags(const char *value);

/* Whether a path starts like something else: a flag, or what a shell would have replaced. */
bool flag_value_is_unexpanded(const char *path);

struct loose_number {
    uint64_t magnitude; /* UINT64_MAX if it is too big for that */
    bool is_negative;
};

/* Takes a sign and any number of digits; for a size, also K, M or G. */
bool flag_value_number(const char *value, bool is_size, struct loose_number *number);

/* Takes a number or the name of a service. Logs the cause of a failure. */
bool flag_value_port(const char *value, unsigned *port);
