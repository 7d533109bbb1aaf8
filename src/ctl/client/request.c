/* Reads replies, and ends the program on any that is a failure. */
#include "request.h"

#include "../util/fail.h"
#include "yaml.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>

void request_check(const struct client *client)
{
    if (client_failed(client))
        fail("%s", client->error);
}

bool request_found(struct client *client, struct reply *reply, const char *word)
{
    if (client_read_is(client, reply, word))
        return true;
    if (!text_is(reply->word, "NOT_FOUND"))
        client_reject(client, reply);
    request_check(client);
    return false;
}

struct reply request_about_tube(struct client *client, const char *word, const char *tube)
{
    struct reply reply;
    if (!request_found(client, &reply, word))
        fail("no such tube: %s%s", tube,
             tube[strspn(tube, "0123456789")] ? "" : "; for a job's id, see --job or 'show'");
    return reply;
}

struct reply request_expect(struct client *client, const char *word)
{
    struct reply reply;
    if (!client_expect(client, &reply, word))
        fail("%s", client->error);
    return reply;
}

void request_version(const struct client *client, enum server_version version, const char *what)
{
    if (!client_has(client, version))
        fail("%s is %s, which lacks %s", client->endpoint->name,
             client_has(client, SERVER_2_0) ? "beanstalkd 2.0" : "an old beanstalkd", what);
}

void request_exact(const struct client *client, nanos duration)
{
    if (duration % SECOND != 0)
        request_version(client, SERVER_2_0, "fractions of a second");
}

struct text request_stats(struct client *client, const char *tube)
{
    if (!tube) {
        client_queue(client, "stats");
        return request_expect(client, "OK").body;
    }
    client_queue(client, "stats-tube %s", tube);
    return request_about_tube(client, "OK", tube).body;
}

uint64_t stats_jobs(struct text stats, unsigned states)
{
    uint64_t count = 0;
    for (enum state state = 0; state < STATE_COUNT; state++) {
        if (states & IN_STATE(state))
            count += yaml_number(stats, state_counters[state]);
    }
    return count;
}

struct pager pager_new(const char *format, ...)
{
    struct pager pager = {0};
    va_list arguments;

    va_start(arguments, format);
    vsnprintf(pager.command, sizeof pager.command, format, arguments);
    va_end(arguments);
    return pager;
}

bool pager_next(struct pager *pager, struct client *client, struct text *page)
{
    struct reply reply;

    if (pager->started && pager->cursor == 0)
        return false;
    client_queue(client, "%s %d %" PRIu64, pager->command, PAGE_SIZE_MAX, pager->cursor);
    if (!request_found(client, &reply, "OK"))
        return false;
    pager->started = true;
    pager->cursor = yaml_number(reply.body, "next");
    *page = reply.body;
    return true;
}
