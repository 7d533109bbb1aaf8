/* The client that changes policies, looks at things, and kicks, moves, retries and flushes. */
#include "roles.h"

#include <stdlib.h>

#define MAY_FAIL "NOT_FOUND " NO_ROOM

static const char *const states[] = {"ready", "delayed", "buried", "reserved"};

static const char *tube_among(struct client *client, enum tube first, enum tube last)
{
    return tubes[first + roll(client, (int)(last - first) + 1)].name;
}

static void change_policy(struct client *client)
{
    static const char *const names[] = {"mail", "mail/*", "mail/1", "video"};
    static const char *const policies[] = {
        "max-attempts 2", "max-crashes 1", "backoff 0.05", "backoff-max 0.5",
        "rate 300",       "burst 20",      "ttl 0.5",      "unique on",
    };
    const char *policy = PICK(client, policies);
    int length = (int)strcspn(policy, " ");

    attempt(client, "POLICY_SET", NO_ROOM, "set-policy %s %.*s%s", PICK(client, names), length,
            policy, roll(client, 2) ? policy + length : " off");
}

static void look(struct client *client)
{
    static const char *const listings[] = {
        "list-lanes mail 10", "list-groups 20", "scan-keys 20",
        "list-policies",      "list-tubes",     "check-policy * ttl 1",
    };
    attempt(client, "OK", NO_ROOM, "%s", PICK(client, listings));
    attempt(client, "OK", MAY_FAIL, "find-jobs %s %s 20 0 2\r\nab",
            tube_among(client, MAIL, SCRATCH), PICK(client, states));
}

static void act_in_bulk(struct client *client)
{
    int from = LEFT + roll(client, 2);

    attempt(client, "KICKED", MAY_FAIL, "kick-tube %s %s 100", tube_among(client, MAIL, FAILED),
            states[1 + roll(client, 2)]);
    attempt(client, "RETRIED", NO_ROOM, "retry-jobs failed %s 100", states[roll(client, 3)]);
    attempt(client, "MOVED", MAY_FAIL, "move-jobs %s %s %s 10", tubes[from].name,
            tubes[tubes[from].twin].name, states[roll(client, 3)]);
    if (!roll(client, 10)) {
        choose_tube(client, "use", "mail");
        attempt(client, "KICKED", NO_ROOM, "kick 20");
    }
    if (!roll(client, 10))
        attempt(client, "PAUSED", MAY_FAIL, "pause-tube %s 0.%d", tube_among(client, MAIL, KEYED),
                roll(client, 4));
}

static void change_job(struct client *client, struct entry *job, enum tube tube)
{
    bool moves = tube >= LIMITED && tube <= ARCHIVE && !roll(client, 8);
    enum tube target = LIMITED + roll(client, 3);
    struct intention intention = ledger_intend(job, moves ? (struct facts){.tubes = 1 << target}
                                                          : (struct facts){.states = RUNNABLE});
    bool worked =
        moves ? attempt(client, "MOVED", MAY_FAIL, "move-job %ld %s", job->id, tubes[target].name)
        : roll(client, 2) ? attempt(client, "KICKED", MAY_FAIL, "kick-job %ld", job->id)
                          : attempt(client, "RETRIED", MAY_FAIL, "retry-job %ld", job->id);

    ledger_settle(intention, worked);
}

/* Jobs that wait for a group are left alone, since a kick would let them run. */
static void change_some_jobs(struct client *client)
{
    enum tube tube = LEFT + roll(client, KEYED - LEFT + 1);

    if (!attempt(client, "OK", MAY_FAIL, "list-jobs %s %s 15", tubes[tube].name,
                 states[1 + roll(client, 2)]))
        return;
    for (const char *at = test_format("%s", client->wire->reply); (at = strstr(at, "- id: "));) {
        at += strlen("- id: ");
        struct entry *job = client->ledger->by_id[strtol(at, NULL, 10)];
        const char *next = strstr(at, "- id: "), *after = strstr(at, "after: ");
        if (job && (!after || (next && after > next)))
            change_job(client, job, tube);
    }
}

static void close_a_worker(struct client *client)
{
    attempt(client, "OK", NO_ROOM, "list-connections");
    const char *entry = strstr(client->wire->reply, "using: expendable");

    if (!entry)
        return;
    while (!test_starts_with(entry, "- id: "))
        entry--;
    client->ledger->closed += attempt(client, "CLOSED", "NOT_FOUND", "close-connection %ld",
                                      strtol(entry + strlen("- id: "), NULL, 10));
}

/* On a full disk it may stop short, at a member of a group. */
static void flush(struct client *client)
{
    struct ledger *ledger = client->ledger;
    int number = ++ledger->flushes_sent, disk_period = ledger->disk_period;

    if (attempt(client, "FLUSHED", NO_ROOM, "flush-tube scratch") && disk_period % 2 == 1 &&
        disk_period == ledger->disk_period)
        ledger->flushes_done = number;
}

void operate(struct client *client)
{
    change_policy(client);
    look(client);
    act_in_bulk(client);
    change_some_jobs(client);
    if (!roll(client, 10))
        close_a_worker(client);
    if (!roll(client, 8) && !client->ledger->is_flooding)
        flush(client);
    test_sleep(0.04);
}
