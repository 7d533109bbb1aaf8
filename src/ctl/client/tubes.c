/* Asks the server about its tubes. */
#include "tubes.h"

#include "../util/ids.h"
#include "yaml.h"

#include <ctype.h>

int tube_names_compare(const char *a, const char *b)
{
    size_t same = 0;

    while (a[same] && a[same] == b[same])
        same++;
    size_t a_digits = strspn(a + same, "0123456789"), b_digits = strspn(b + same, "0123456789");
    bool in_number =
        (a_digits > 0 && b_digits > 0) || (same > 0 && isdigit((unsigned char)a[same - 1]));
    if (in_number && a_digits != b_digits)
        return a_digits < b_digits ? -1 : 1;
    return (unsigned char)a[same] - (unsigned char)b[same];
}

static int compare(const void *left, const void *right)
{
    return tube_names_compare(*(char *const *)left, *(char *const *)right);
}

struct tubes tubes_list(struct client *client)
{
    struct tubes tubes = {0};
    struct reply reply;

    client_queue(client, "list-tubes");
    if (!client_expect(client, &reply, "OK"))
        return tubes;
    for (struct text name; yaml_take_item(&reply.body, &name);) {
        if (!name_is_valid(name))
            continue;
        tubes.names = array_grow(tubes.names, tubes.count, sizeof *tubes.names);
        tubes.names[tubes.count++] = allocated(strndup(name.data, name.length));
    }
    if (tubes.count > 0)
        qsort(tubes.names, tubes.count, sizeof *tubes.names, compare);
    return tubes;
}

void tubes_free(struct tubes *tubes)
{
    for (size_t i = 0; i < tubes->count; i++)
        free(tubes->names[i]);
    free(tubes->names);
    *tubes = (struct tubes){0};
}

bool tubes_next(struct tubes *tubes, struct client *client, const char *verb, const char **name,
                struct text *yaml)
{
    for (struct reply reply; tubes->answered < tubes->count && !client_failed(client);) {
        while (tubes->asked < batch_end(tubes->answered, tubes->count))
            client_queue(client, "%s %s", verb, tubes->names[tubes->asked++]);
        *name = tubes->names[tubes->answered++];
        if (client_read_is(client, &reply, "OK")) {
            *yaml = reply.body;
            return true;
        }
        if (!text_is(reply.word, "NOT_FOUND"))
            client_reject(client, &reply);
    }
    return false;
}

bool tube_has_policy(struct client *client, const char *tube, const char *key)
{
    struct reply reply;

    if (!client_has(client, SERVER_2_0))
        return false;
    client_queue(client, "stats-policy %s", tube);
    if (!client_read_is(client, &reply, "OK"))
        return false;
    struct text value = yaml_value(reply.body, key);
    return value.length > 0 && !text_is(value, "off");
}

nanos tube_pause_left(struct text stats)
{
    nanos whole = 0, left = 0;

    number_parse_seconds(yaml_value(stats, "pause"), &whole);
    number_parse_seconds(yaml_value(stats, "pause-time-left"), &left);
    return min(left + SECOND, whole);
}

void tube_describe_pause(json_t *row, nanos left)
{
    if (left > 0)
        json_object_set_new(row, "paused",
                            left > DURATION_MAX / 2 ? json_true() : json_seconds(left));
}
