#include "flag_value.h"

#include "base/log.h"
#include "base/number.h"

#include <arpa/inet.h>
#include <ctype.h>
#include <netdb.h>
#include <stdlib.h>

char *flag_value_trim(char *value)
{
    while (isspace((unsigned char)*value))
        value++;
    for (char *end = value + strlen(value); end > value && isspace((unsigned char)end[-1]);)
        *--end = '\0';
    return value;
}

bool flag_value_holds_flags(const char *value)
{
    for (; (value = strstr(value, " -")); value++) {
        if (isalpha((unsigned char)value[2]) || value[2] == '-')
            return true;
    }
    return false;
}

bool flag_value_is_unexpanded(const char *path)
{
    return *path && strchr("-~$\"'", *path);
}

bool flag_value_number(const char *value, bool is_size, struct loose_number *number)
{
    const char *digits = value + (*value == '+' || *value == '-');
    char *end;

    if (!isdigit((unsigned char)*digits))
        return false;
    number->magnitude = strtoull(digits, &end, 10); /* which stops at its maximum */
    number->is_negative = *value == '-' && number->magnitude > 0;
    return *end == '\0' ||
           (is_size && number_parse_size(text_of(digits), UINT64_MAX, &number->magnitude));
}

bool flag_value_port(const char *value, unsigned *port)
{
    struct loose_number number = {0};
    const struct servent *service;

    if (!*value || (flag_value_number(value, false, &number) && !number.is_negative)) {
        /* Where 1.12 listened, and so where its clients connect. */
        *port = (uint16_t)number.magnitude;
        if (!*value || *port != number.magnitude)
            log_line("warning: -p: '%s' is not a port, and counts as %u", value, *port);
    } else if ((service = getservbyname(value, "tcp"))) {
        *port = ntohs((uint16_t)service->s_port);
    } else {
        log_line("-p: '%s' is not a number from 0 to 65535, or a service's name", value);
        return false;
    }
    return true;
}
