/* The tubes: `mail` and `video` get changing policies, and dead-letter into `failed`; `keyed` has
 * the jobs with keys, which never move; `scratch` is only flushed; and `archive` is seldom worked,
 * so that compaction always has old jobs to copy. */
#include "clients.h"

#include "support/test.h"

#include <signal.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <unistd.h>

#define PICK(client, table) (table)[rng_below(&(client)->rng, ROWS(table))]

struct client {
    struct ledger *ledger;
    struct test_client *wire;
    struct rng rng;
    bool is_expendable; /* the operator may close it, so it is never sure to hold a job */
};

static const char *const tubes[] = {"mail", "video", "keyed", "scratch", "archive"};
static const char *const policed_tubes[] = {"mail", "video"};

void clients_prepare(struct test_client *client)
{
    for (int i = 0; i < ROWS(tubes); i++)
        ask(client, test_format("set-policy %s max-jobs 200", tubes[i]), "POLICY_SET");
    for (int i = 0; i < ROWS(policed_tubes); i++)
        ask(client, test_format("set-policy %s dead-letter failed", policed_tubes[i]),
            "POLICY_SET");
    ask(client, "set-policy failed backoff 0.1", "POLICY_SET");
}

static int roll(struct client *client, int bound)
{
    return (int)rng_below(&client->rng, bound);
}

/* A send that fails shows in `receive`, once the replies that did arrive have been entered. */
static void transmit(struct client *client, const char *command)
{
    const char *line = test_format("%s\r\n", command);

    send(client->wire->fd, line, strlen(line), MSG_NOSIGNAL);
}

static const char *receive(struct client *client)
{
    const char *reply = hear_unless_closed(client->wire);

    if (reply)
        return reply;
    DEMAND(client->ledger->is_restarting || client->is_expendable, "the server hung up");
    _exit(0);
}

/* Returns whether the reply starts with `success`. The only other one allowed is `failure`. */
PRINTF_LIKE(4)
static bool attempt(struct client *client, const char *success, const char *failure,
                    const char *format, ...)
{
    FORMATTED(command, format);
    transmit(client, command);
    const char *reply = receive(client);

    DEMAND(test_starts_with(reply, success) || (failure && strcmp(reply, failure) == 0),
           "'%s' got '%.200s'", command, reply);
    return test_starts_with(reply, success);
}

static void hang_up_within(struct client *client, const char *command)
{
    send(client->wire->fd, command, roll(client, (int)strlen(command)), MSG_NOSIGNAL);
    _exit(0);
}

static struct entry *invent_job(struct client *client, const char *tube, bool is_large)
{
    int size = is_large ? 60000 + roll(client, MAX_BODY - 60000)
                        : 16 + roll(client, roll(client, 10) ? 300 : 6000);

    return ledger_add(client->ledger, tube, size, roll(client, 4) ? LONG_TTR : 1,
                      strcmp(tube, "keyed") == 0);
}

static void hear_put(struct client *client, struct entry *job)
{
    const char *reply = receive(client);

    if (strcmp(reply, "OUT_OF_MEMORY") == 0 && !job->id) {
        job->gone_at = test_now();
        client->ledger->refused++;
        return;
    }
    DEMAND(test_starts_with(reply, "INSERTED "), "a put got '%.200s'", reply);
    ledger_identify(client->ledger, job, strtol(strchr(reply, ' '), NULL, 10));
    if (strcmp(job->tube, "scratch") == 0)
        job->last_flush = client->ledger->flushes_sent + 1;
}

static void produce(struct client *client)
{
    struct entry *batch[16];
    const char *tube = PICK(client, tubes), *put = NULL;
    int count = 1 + roll(client, ROWS(batch));

    attempt(client, "USING", NULL, "use %s", tube);
    for (int i = 0; i < count; i++) {
        batch[i] = invent_job(client, tube, i == 0 && !roll(client, 8));
        put = ledger_put_command(client->ledger, batch[i], roll(client, 2000),
                                 roll(client, 5) ? 0 : roll(client, 1000) / 1e3);
        if (!roll(client, 1000))
            hang_up_within(client, put);
        transmit(client, put);
    }
    for (int i = 0; i < count; i++)
        hear_put(client, batch[i]);
    if (batch[count - 1]->has_key && batch[count - 1]->id) {
        transmit(client, put);
        hear_put(client, batch[count - 1]);
    }
    test_sleep(0.02);
}

/* Says `verb` about a job, which must work if the reservation cannot have ended. */
static bool act_on(struct client *client, struct entry *job, double sure_until, const char *verb,
                   const char *arguments, const char *success)
{
    bool worked = attempt(client, success, "NOT_FOUND", "%s %ld%s", verb, job->id, arguments);

    DEMAND(worked || test_now() >= sure_until, "the holder cannot %s job %ld", verb, job->id);
    return worked;
}

static void finish_job(struct client *client, struct entry *job, double sure_until)
{
    int fate = roll(client, 1000);

    job->held_until = 0;
    if (fate < 3) {
        hang_up_within(client, test_format("delete %ld", job->id));
    } else if (fate < 50) {
        act_on(client, job, sure_until, "bury", " 5", "BURIED");
    } else if (fate < 200) {
        act_on(client, job, sure_until, "release", fate % 2 ? " 9 0" : " 900 0.2", "RELEASED");
    } else {
        job->unanswered_deletes++;
        if (act_on(client, job, sure_until, "delete", "", "DELETED"))
            ledger_delete(client->ledger, job);
        job->unanswered_deletes--;
    }
}

static void work(struct client *client)
{
    double asked_at = test_now();

    if (!attempt(client, "RESERVED", "TIMED_OUT", "reserve-with-timeout 0.1"))
        return;
    struct entry *job = ledger_recognize(client->ledger, client->wire->reply, asked_at);
    double sure_until = client->is_expendable ? 0 : asked_at + job->ttr;
    double other_until = atomic_exchange(&job->held_until, sure_until), now = test_now();

    DEMAND(now >= other_until || now >= sure_until || client->ledger->is_restarting,
           "two workers hold job %ld", job->id);
    client->ledger->reserved++;
    test_sleep(0.001);
    if (!roll(client, 10))
        act_on(client, job, sure_until, "touch", "", "TOUCHED");
    if (job->ttr < LONG_TTR && !roll(client, 200)) {
        test_sleep(job->ttr + 0.1);
        client->ledger->timed_out += !act_on(client, job, sure_until, "touch", "", "TOUCHED");
    }
    finish_job(client, job, sure_until);
}

static void prepare_worker(struct client *client)
{
    if (!roll(client, 4)) {
        client->is_expendable = true;
        attempt(client, "USING", NULL, "use expendable");
    }
    attempt(client, "WATCHING", NULL, "watch mail");
    attempt(client, "WATCHING", NULL, "watch video");
    attempt(client, "WATCHING", NULL, "watch keyed");
    if (roll(client, 2))
        attempt(client, "WATCHING", NULL, "watch failed");
    if (!roll(client, 40))
        attempt(client, "WATCHING", NULL, "watch archive");
}

static void close_a_worker(struct client *client)
{
    attempt(client, "OK", NULL, "list-connections");
    const char *entry = strstr(client->wire->reply, "using: expendable");

    if (!entry)
        return;
    while (!test_starts_with(entry, "- id: "))
        entry--;
    client->ledger->closed += attempt(client, "CLOSED", "NOT_FOUND", "close-connection %ld",
                                      strtol(entry + strlen("- id: "), NULL, 10));
}

static void operate(struct client *client)
{
    static const char *const states[] = {"ready", "delayed", "buried", "reserved"};
    static const char *const policies[] = {
        "max-attempts 2", "backoff 0.05", "backoff-max 0.5", "max-reserved 2",
        "rate 300",       "ttl 0.5",      "unique on",
    };
    const char *tube = PICK(client, policed_tubes), *policy = PICK(client, policies);
    int length = (int)strcspn(policy, " ");

    attempt(client, "POLICY_SET", NULL, "set-policy %s %.*s%s", tube, length, policy,
            roll(client, 2) ? policy + length : " off");
    attempt(client, "OK", NULL, "list-jobs %s %s 20", PICK(client, tubes), PICK(client, states));
    attempt(client, "KICKED", NULL, "kick-tube %s %s 100", PICK(client, tubes),
            states[1 + roll(client, 2)]);
    attempt(client, "MOVED", NULL, "move-jobs failed %s %s 100", tube, states[roll(client, 3)]);
    if (!roll(client, 10))
        attempt(client, "PAUSED", NULL, "pause-tube %s 0.%d", tube, roll(client, 4));
    if (!roll(client, 10))
        close_a_worker(client);
    if (!roll(client, 10)) {
        int flush = ++client->ledger->flushes_sent;
        attempt(client, "FLUSHED", NULL, "flush-tube scratch");
        client->ledger->flushes_done = flush;
    }
    test_sleep(0.04);
}

static void scrape(struct client *client)
{
    char page[1 << 16] = "";

    transmit(client, "GET /metrics HTTP/1.1\r\nHost: 127.0.0.1\r\nConnection: close\r\n");
    recv(client->wire->fd, page, sizeof page - 1, MSG_WAITALL);
    bool is_good = test_starts_with(page, "HTTP/1.1 200") && strstr(page, "archive");
    DEMAND(is_good || client->ledger->is_restarting, "/metrics answered '%.200s'", page);
    client->ledger->scrapes += is_good;
    test_sleep(0.3);
    _exit(0);
}

/* One operator, since the ledger numbers the flushes in order. */
static void (*const roles[CLIENT_COUNT])(struct client *) = {
    operate, scrape, produce, produce, produce, produce, work, work, work, work, work, work, work,
};

static void play(struct soak *soak, void (*role)(struct client *), uint64_t seed)
{
    struct client client = {.ledger = soak->ledger, .rng = {seed}};

    if (role == scrape)
        client.wire = dial_address("127.0.0.1", soak->http_port);
    else
        client.wire = roll(&client, 3) ? dial(soak->tls.server) : dial_tls(&soak->tls);
    soak->ledger->dialing--;
    if (role == work)
        prepare_worker(&client);
    for (double end = test_now() + roll(&client, 3000) / 1e3; test_now() < end;)
        role(&client);
}

pid_t client_start(struct soak *soak, int seat)
{
    uint64_t seed = rng_next(&soak->rng);

    soak->ledger->dialing++;
    pid_t child = fork();
    ck_assert_int_ge(child, 0);
    if (child > 0)
        return child;
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    play(soak, roles[seat], seed);
    _exit(0); /* `exit` would undo the test's scope, and stop the server */
}
