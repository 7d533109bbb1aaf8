/* A set of tubes and patterns, in which a name is looked up whole and by each possible prefix. */
#include "wanted.h"

#include "../client/request.h"
#include "../client/tubes.h"
#include "../client/yaml.h"
#include "../util/fail.h"
#include "base/log.h"

#include <stdio.h>

enum { PATTERN_SIZE = NAME_MAX_LENGTH + sizeof "/*" };

static void add(struct wanted *wanted, const char *name)
{
    size_t prefix = strcspn(name, "*");

    if (json_object_set_new(wanted->names, name, json_true()) != 0)
        out_of_memory();
    if (name[prefix] == '*' && prefix <= NAME_MAX_LENGTH)
        wanted->has_prefix[prefix] = true;
}

/* An empty tube does not exist, so this is no error; but it may be a typing mistake. */
static void warn_of_missing(struct client *client, char **names)
{
    struct reply reply;

    for (char **name = names; *name; name++) {
        if (!name_is_pattern(text_of(*name)))
            client_queue(client, "stats-tube %s", *name);
    }
    for (char **name = names; *name; name++) {
        if (!name_is_pattern(text_of(*name)) && !request_found(client, &reply, "OK"))
            log_line("warning: no such tube: %s", *name);
    }
}

static void add_lanes(struct wanted *wanted, struct client *client, struct tubes tubes)
{
    char pattern[PATTERN_SIZE];
    const char *name;

    for (struct text policy; tubes_next(&tubes, client, "stats-policy", &name, &policy);) {
        if (!name_is_pattern(text_of(name)) && text_is(yaml_value(policy, "lanes"), "on")) {
            snprintf(pattern, sizeof pattern, "%s/*", name);
            add(wanted, pattern);
        }
    }
    request_check(client);
}

struct wanted wanted_new(struct client *client, char **names)
{
    struct wanted wanted = {.names = allocated(json_object())};
    struct tubes tubes = {.names = names};

    while (names[tubes.count])
        add(&wanted, names[tubes.count++]);
    warn_of_missing(client, names);
    if (client_has(client, SERVER_2_1))
        add_lanes(&wanted, client, tubes);
    return wanted;
}

bool wanted_has(const struct wanted *wanted, const char *tube_or_pattern)
{
    char pattern[PATTERN_SIZE];

    if (wanted_is_all(wanted) || json_object_get(wanted->names, tube_or_pattern))
        return true;
    for (size_t length = strcspn(tube_or_pattern, "*"), prefix = 0; prefix <= length; prefix++) {
        if (!wanted->has_prefix[prefix])
            continue;
        stpcpy(mempcpy(pattern, tube_or_pattern, prefix), "*");
        if (json_object_get(wanted->names, pattern))
            return true;
    }
    return false;
}

bool wanted_overlaps(const struct wanted *wanted, const char *pattern)
{
    size_t prefix = strcspn(pattern, "*");
    const char *name;
    json_t *unused;

    json_object_foreach (wanted->names, name, unused) {
        if (strncmp(name, pattern, prefix) == 0)
            return true;
    }
    return false;
}
