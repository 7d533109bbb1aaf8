/* The clients that reserve jobs. They count what they are sure to hold, which must stay within
 * every limit. */
#include "roles.h"

#include <stdlib.h>

enum { BATCH = 4 };

struct hold {
    struct entry *job;
    double sure_until; /* the reservation cannot have ended before then */
    bool is_counted;
    enum tube tube; /* if it is counted */
};

static void count_against(struct ledger *ledger, _Atomic int *count, int change, int limit,
                          const char *what)
{
    int held = atomic_fetch_add(count, change) + change;

    DEMAND(limit == 0 || held <= limit, "workers hold %d jobs of %s", held, what);
    ledger->at_limit += change > 0 && held == limit;
}

static void count_hold(struct ledger *ledger, const struct hold *hold, int change)
{
    enum tube tube = hold->tube, parent = tubes[tube].parent;
    int key = hold->job->order.concurrency_key;

    count_against(ledger, &ledger->held_with_key[key], change, key, "one concurrency key");
    count_against(ledger, &ledger->held_in_tube[tube], change, tubes[tube].max_reserved,
                  tubes[tube].name);
    if (parent != tube)
        count_against(ledger, &ledger->held_in_tube[parent], change, tubes[parent].max_reserved,
                      tubes[parent].name);
}

static void begin_hold(struct client *client, struct hold *hold, int disk_period)
{
    struct ledger *ledger = client->ledger;
    struct entry *job = hold->job;

    ledger->reserved++;
    attempt(client, "OK", "NOT_FOUND", "describe-job %ld", job->id);
    if (test_now() >= hold->sure_until)
        return;
    hold->tube = ledger_check_held(ledger, job, client->wire->reply);
    if (job->order.ttr < LONG_TTR)
        return;
    DEMAND(atomic_exchange(&job->held_until, hold->sure_until) == 0, "two workers hold job %ld",
           job->id);
    job->kept_in = ledger_is_kept(job, hold->tube) ? disk_period : 0;
    hold->is_counted = true;
    count_hold(ledger, hold, 1);
}

static void end_hold(struct client *client, struct hold *hold)
{
    if (!hold->is_counted)
        return;
    hold->job->held_until = 0;
    hold->is_counted = false;
    count_hold(client->ledger, hold, -1);
}

/* Says `verb` about a job, which must be found if the reservation cannot have ended. */
static bool act_on(struct client *client, const struct hold *hold, const char *verb,
                   const char *arguments, const char *success)
{
    bool may_be_refused = *arguments;
    bool worked = attempt(client, success, may_be_refused ? "NOT_FOUND " NO_ROOM : "NOT_FOUND",
                          "%s %ld%s", verb, hold->job->id, arguments);

    DEMAND(strcmp(client->wire->reply, "NOT_FOUND") != 0 || test_now() >= hold->sure_until,
           "the holder cannot %s job %ld", verb, hold->job->id);
    return worked;
}

static bool give_back(struct client *client, const struct hold *hold, int state)
{
    int priority = roll(client, PRIORITIES);
    double delay = state == LONG_DELAYED ? LONG_DELAY : roll(client, 2) * 0.2;
    struct intention intention =
        ledger_intend(hold->job, (struct facts){.states = state, .priorities = 1 << priority});
    bool worked =
        state == BURIED
            ? act_on(client, hold, "bury", test_format(" %d", priority), "BURIED")
            : act_on(client, hold, "release", test_format(" %d %.1f", priority, delay), "RELEASED");

    ledger_settle(intention, worked);
    return worked;
}

static void delete_job(struct client *client, const struct hold *hold)
{
    struct entry *job = hold->job;

    job->unanswered_deletes++;
    if (roll(client, 4) || hold->job->order.ttr < LONG_TTR
            ? act_on(client, hold, "delete", "", "DELETED")
            : attempt(client, "DELETED_BATCH 1 1", "", "delete-batch 0 %ld", job->id))
        ledger_delete(client->ledger, job);
    job->unanswered_deletes--;
}

static void finish_job(struct client *client, struct hold *hold)
{
    static const int states[] = {RUNNABLE, RUNNABLE, RUNNABLE, RUNNABLE, BURIED, LONG_DELAYED};

    if (!roll(client, 10))
        act_on(client, hold, "touch", "", "TOUCHED");
    if (!roll(client, 10))
        act_on(client, hold, "annotate-job", " 4\r\nnote", "ANNOTATED");
    if (hold->job->order.ttr < LONG_TTR && !roll(client, 300)) {
        test_sleep(hold->job->order.ttr + 0.1);
        client->ledger->timed_out += !act_on(client, hold, "touch", "", "TOUCHED");
    }
    end_hold(client, hold);
    if (roll(client, 5) || !give_back(client, hold, PICK(client, states)))
        delete_job(client, hold);
}

/* Returns how many jobs it has got. */
static int reserve(struct client *client, struct hold *holds)
{
    double asked_at = test_now();
    bool is_batch = !roll(client, 4);
    int count;

    if (is_batch) {
        attempt(client, "RESERVED_BATCH", "", "reserve-batch %d 0.1", BATCH);
        count = (int)strtol(strchr(client->wire->reply, ' '), NULL, 10);
        DEMAND(count <= BATCH, "a batch of %d", count);
    } else {
        count =
            attempt(client, "RESERVED", "TIMED_OUT", "reserve-with-timeout 0.%d", roll(client, 2));
    }
    for (int i = 0; i < count; i++) {
        const char *reply = is_batch ? receive(client) : client->wire->reply;
        struct entry *job = ledger_recognize(client->ledger, reply, asked_at);
        holds[i] = (struct hold){
            .job = job,
            .sure_until = client->is_expendable ? 0 : asked_at + job->order.ttr,
        };
    }
    return count;
}

void work(struct client *client)
{
    struct hold holds[BATCH];
    int disk_period = client->ledger->disk_period, count = reserve(client, holds);

    for (int i = 0; i < count; i++)
        begin_hold(client, &holds[i], disk_period);
    test_sleep(0.008);
    if (count > 0 && !roll(client, 300)) {
        for (int i = 0; i < count; i++)
            end_hold(client, &holds[i]);
        hang_up_within(client, test_format("delete %ld", holds[0].job->id));
    }
    for (int i = 0; i < count; i++)
        finish_job(client, &holds[i]);
}

void prepare_worker(struct client *client)
{
    static const char *const modes[] = {"fifo", "fifo", "weighted", "weighted-fair"};

    if (!roll(client, 5)) {
        client->is_expendable = true;
        choose_tube(client, "use", "expendable");
    }
    for (enum tube tube = 0; tube < SCRATCH; tube++) {
        int odds = tube == ARCHIVE ? 30 : tubes[tube].parent != tube ? 4 : 1;
        if (!roll(client, odds))
            choose_tube(client, "watch", tubes[tube].name);
    }
    for (int i = roll(client, 3) ? 0 : 20; i > 0; i--)
        choose_tube(client, "watch", test_format("idle-%d", i));
    if (roll(client, 2)) {
        choose_tube(client, "watch", "flow 3");
        attempt(client, "USING", NO_ROOM, "reserve-mode %s", PICK(client, modes));
    }
}
