/* Asks the server about its tubes. */
#include "tubes.h"

#include "../util/fail.h"
#include "yaml.h"

#include <stdlib.h>

enum { BATCH = 1000 };

json_t *tubes_names(struct client *client)
{
    json_t *names = allocated(json_array());
    struct reply reply;

    client_queue(client, "list-tubes");
    if (!client_expect(client, &reply, "OK"))
        return names;
    for (struct text name; yaml_take_item(&reply.body, &name);) {
        if (name_is_valid(name))
            json_array_append_new(names, allocated(json_stringn(name.data, name.length)));
    }
    return names;
}

json_t *tubes_stats(struct client *client, bool (*keep)(struct text stats))
{
    json_t *names = tubes_names(client), *tubes = allocated(json_array());
    struct reply reply;

    for (size_t asked = 0, read = 0, count = json_array_size(names); read < count;) {
        for (; asked < count && asked < read + BATCH; asked++)
            client_queue(client, "stats-tube %s", json_string_value(json_array_get(names, asked)));
        for (; read < asked; read++) {
            if (client_read_is(client, &reply, "NOT_FOUND"))
                continue;
            if (!text_is(reply.word, "OK"))
                client_reject(client, &reply);
            else if (!keep || keep(reply.body))
                json_array_append_new(tubes, yaml_to_json(reply.body));
        }
    }
    json_decref(names);
    tubes_sort(tubes, NULL);
    return tubes;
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

/* Runs of digits compare as numbers, so that "jobs-9" comes before "jobs-10". */
static int compare_names(const char *a, const char *b)
{
    for (; *a && *b; a++, b++) {
        size_t a_digits = strspn(a, "0123456789"), b_digits = strspn(b, "0123456789");
        if (a_digits > 0 && b_digits > 0 && a_digits != b_digits)
            return a_digits < b_digits ? -1 : 1;
        if (*a != *b)
            break;
    }
    return (unsigned char)*a - (unsigned char)*b;
}

struct ranked {
    json_t *tube;
    json_int_t count;
};

static int compare(const void *left, const void *right)
{
    const struct ranked *a = left, *b = right;

    if (a->count != b->count)
        return a->count > b->count ? -1 : 1;
    return compare_names(json_name(a->tube, "name"), json_name(b->tube, "name"));
}

void tubes_sort(json_t *tubes, const char *key)
{
    size_t count = json_array_size(tubes);
    struct ranked *sorted = allocated(calloc(count + 1, sizeof *sorted));

    for (size_t i = 0; i < count; i++) {
        json_t *tube = json_incref(json_array_get(tubes, i));
        sorted[i] = (struct ranked){tube, key ? json_count(tube, key) : 0};
    }
    qsort(sorted, count, sizeof *sorted, compare);
    for (size_t i = 0; i < count; i++)
        json_array_set_new(tubes, i, sorted[i].tube);
    free(sorted);
}

nanos tube_pause_left(const json_t *stats)
{
    nanos whole = json_duration(json_object_get(stats, "pause"));
    return min(json_duration(json_object_get(stats, "pause-time-left")) + SECOND, whole);
}

void tube_describe_pause(json_t *stats)
{
    nanos left = tube_pause_left(stats);
    if (left > 0)
        json_object_set_new(stats, "paused",
                            left > DURATION_MAX / 2 ? json_true() : json_seconds(left));
}
