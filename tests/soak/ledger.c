#include "ledger.h"

#include "support/rng.h"

#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>

struct ledger *ledger_create(void)
{
    struct ledger *ledger = mmap(NULL, sizeof *ledger, PROT_READ | PROT_WRITE,
                                 MAP_SHARED | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);

    ck_assert(ledger != MAP_FAILED);
    ledger->disk_period = 1;
    return ledger;
}

struct entry *ledger_add(struct ledger *ledger, struct order order)
{
    long serial = ledger->sent++;
    bool may_fail = order.members[0] && order.members[0]->order.tube == SCRATCH;

    DEMAND(serial < MAX_JOBS, "the ledger is full");
    ledger->entries[serial] = (struct entry){
        .order = order,
        .facts = {1 << order.tube, order.state | (may_fail ? BURIED : 0), 1 << order.priority},
        .first_flush = ledger->flushes_done + 1,
    };
    return &ledger->entries[serial];
}

/* The job's place in the ledger, and then letters that follow from it. */
static void write_body(const struct ledger *ledger, const struct entry *job, char *body)
{
    struct rng rng = {job - ledger->entries};

    for (int i = sprintf(body, "%td ", job - ledger->entries); i < job->order.size; i++)
        body[i] = (char)('a' + rng_below(&rng, 26));
    body[job->order.size] = '\0';
}

const char *ledger_put_command(const struct ledger *ledger, const struct entry *job)
{
    const struct order *order = &job->order;
    char body[MAX_BODY + 1], tags[200] = "", *end = tags;

    /* The key outlives the job by longer than any client waits. */
    if (order->tube == KEYED)
        end += sprintf(end, " idp:%td:%d", job - ledger->entries, PATIENCE_SECONDS + 5);
    if (order->concurrency_key)
        end += sprintf(end, " con:c%d:%d", order->concurrency_key, order->concurrency_key);
    if (order->group)
        end += sprintf(end, " grp:g%ld", order->group);
    if (order->after)
        end += sprintf(end, " aft:g%ld", order->after);
    if (order->state == BURIED)
        sprintf(end, " state:buried reserves:300 cause:timeout");
    write_body(ledger, job, body);
    return test_format("%s %d %.3f %d %d%s\r\n%s", order->state == BURIED ? "import-job" : "put",
                       order->priority, order->state == LONG_DELAYED ? LONG_DELAY : order->delay,
                       order->ttr, order->size, tags, body);
}

void ledger_identify(struct ledger *ledger, struct entry *job, long id)
{
    DEMAND(id > 0 && id < MAX_ID, "id %ld is out of range", id);
    struct entry *owner = atomic_exchange(&ledger->by_id[id], job);
    long earlier = atomic_exchange(&job->id, id);

    DEMAND(!owner || owner == job, "id %ld was issued twice", id);
    DEMAND(!earlier || earlier == id, "one put made jobs %ld and %ld", earlier, id);
    ledger->acknowledged += !earlier;
}

struct entry *ledger_recognize(struct ledger *ledger, const char *reply, double asked_at)
{
    char expected[MAX_BODY + 1];
    const char *body = strchr(reply, '\n');

    DEMAND(body, "expected a job, got '%s'", reply);
    long id = strtol(strchr(reply, ' '), NULL, 10), serial = strtol(++body, NULL, 10);
    DEMAND(serial >= 0 && serial < ledger->sent, "nobody put job %ld: %.100s", id, body);
    struct entry *job = &ledger->entries[serial];
    write_body(ledger, job, expected);
    DEMAND(strcmp(body, expected) == 0, "job %ld has the wrong body: %.100s", id, body);
    DEMAND(!job->gone_at || job->gone_at > asked_at, "job %ld was gone, and has come back", id);
    ledger_identify(ledger, job, id);
    return job;
}

void ledger_delete(struct ledger *ledger, struct entry *job)
{
    DEMAND(!atomic_exchange(&job->gone_at, test_now()), "job %ld was deleted twice", job->id);
    ledger->deleted++;
}

static void lock(struct entry *job)
{
    while (atomic_flag_test_and_set(&job->lock))
        sched_yield();
}

struct intention ledger_intend(struct entry *job, struct facts change)
{
    lock(job);
    struct intention intention = {job, job->facts, change, ++job->changes_sent};
    if (job->changes_unanswered++ > 0)
        intention.number = 0;
    job->facts.tubes |= change.tubes;
    job->facts.states |= change.states;
    job->facts.priorities |= change.priorities;
    atomic_flag_clear(&job->lock);
    return intention;
}

/* Of two changes that overlap, either may have come last, so both stay possible. */
void ledger_settle(struct intention intention, bool has_worked)
{
    struct entry *job = intention.job;
    struct facts change = has_worked ? intention.change : (struct facts){0};

    lock(job);
    job->changes_unanswered--;
    if (intention.number == job->changes_sent)
        job->facts = (struct facts){
            change.tubes ? change.tubes : intention.before.tubes,
            change.states ? change.states : intention.before.states,
            change.priorities ? change.priorities : intention.before.priorities,
        };
    atomic_flag_clear(&job->lock);
}

/* What follows "<key>: " in a description; empty if it has no such key. */
static const char *field(const char *description, const char *key)
{
    char label[32];
    snprintf(label, sizeof label, "\n%s: ", key);
    const char *at = strstr(description, label);
    return at ? at + strlen(label) : "";
}

static bool is(const char *value, const char *word)
{
    return test_starts_with(value, word) && value[strlen(word)] == '\n';
}

static enum tube tube_in(const char *description)
{
    enum tube tube = 0;
    while (tube < TUBE_COUNT - 1 && !is(field(description, "tube"), tubes[tube].name))
        tube++;
    DEMAND(is(field(description, "tube"), tubes[tube].name), "in no known tube: %s", description);
    return tube;
}

/* Returns the facts as the description has them. */
static struct facts check_facts(struct ledger *ledger, struct entry *job, const char *description)
{
    const struct order *order = &job->order;
    enum tube tube = tube_in(description);
    struct facts seen = {
        .tubes = 1 << (tube == tubes[order->tube].twin ? order->tube : tube),
        .states = is(field(description, "state"), "buried") ? BURIED
                  : strtol(field(description, "time-left"), NULL, 10) > LONG_DELAY / 2
                      ? LONG_DELAYED
                      : RUNNABLE,
        .priorities = 1 << strtol(field(description, "pri"), NULL, 10),
    };

    lock(job);
    struct facts facts = job->facts;
    atomic_flag_clear(&job->lock);
    DEMAND(seen.tubes & facts.tubes && seen.priorities & facts.priorities &&
               (seen.states & facts.states || is_policed(tube)),
           "the ledger has tubes %#x, states %#x and priorities %#x for %s", facts.tubes,
           facts.states, facts.priorities, description);
    DEMAND(tube == FAILED ? is(field(description, "origin"), tubes[order->tube].name)
                          : !*field(description, "origin"),
           "put into %s: %s", tubes[order->tube].name, description);
    DEMAND(strtol(field(description, "concurrency-limit"), NULL, 10) == order->concurrency_key &&
               !*field(description, "group") == !order->group,
           "its tags have changed: %s", description);
    ledger->sure_sightings += memcmp(&seen, &facts, sizeof seen) == 0;
    return seen;
}

static bool may_be_flushed(const struct ledger *ledger, const struct entry *job)
{
    return job->order.tube == SCRATCH && job->first_flush <= ledger->flushes_sent;
}

/* A member of the group that it was put after, which is sure to be there still; or NULL. */
static const struct entry *awaited_by(const struct ledger *ledger, const struct entry *job)
{
    for (int i = 0; i < MAX_MEMBERS; i++) {
        const struct entry *member = job->order.members[i];
        /* In this order, since a delete is entered as done before it stops being unanswered. */
        if (member && !member->unanswered_deletes && !member->gone_at &&
            !may_be_flushed(ledger, member))
            return member;
    }
    return NULL;
}

enum tube ledger_check_held(struct ledger *ledger, struct entry *job, const char *description)
{
    DEMAND(is(field(description, "state"), "reserved"), "a worker holds %s", description);
    DEMAND(!awaited_by(ledger, job), "job %ld runs before its group is done", job->id);
    ledger->after_groups += job->order.after > 0;
    check_facts(ledger, job, description);
    return tube_in(description);
}

bool ledger_is_kept(const struct entry *job, enum tube tube)
{
    return job->order.concurrency_key || tubes[tube].max_reserved;
}

/* The auditor takes a kept reservation over, so that it ends when the auditor hangs up. */
static void audit_reservation(struct ledger *ledger, struct test_client *client, struct entry *job,
                              const char *description)
{
    if (!is(field(description, "state"), "reserved")) {
        DEMAND(job->held_until < test_now() || job->kept_in != ledger->disk_period ||
                   ledger->disk_period % 2 == 0,
               "its reservation was not kept: %s", description);
        return;
    }
    DEMAND(ledger_is_kept(job, tube_in(description)), "still reserved: %s", description);
    say(client, "reserve-job %ld", job->id);
    ledger->kept += test_starts_with(hear(client), "RESERVED");
}

static struct entry *audit_present(struct ledger *ledger, struct test_client *client, long id)
{
    char description[1024];

    say(client, "peek %ld", id);
    struct entry *job = ledger_recognize(ledger, hear(client), test_now());
    say(client, "describe-job %ld", id);
    snprintf(description, sizeof description, "%s", hear(client));

    struct facts seen = check_facts(ledger, job, description);
    job->waits_for_group = *field(description, "after");
    /* A flush of its group may yet bury it. */
    seen.states |= job->waits_for_group ? job->facts.states : 0;
    job->facts = seen;
    audit_reservation(ledger, client, job, description);
    DEMAND(!job->last_flush || job->last_flush > ledger->flushes_done, "job %ld survived a flush",
           id);
    if (job->order.tube == KEYED) {
        say(client, "%s", ledger_put_command(ledger, job));
        DEMAND(test_starts_with(hear(client), test_format("INSERTED %ld ", id)) ||
                   (strcmp(client->reply, "OUT_OF_MEMORY") == 0 && *field(description, "key")),
               "job %ld has lost its key: %s", id, client->reply);
    }
    job->last_audit = ledger->audits;
    job->unanswered_deletes = job->changes_unanswered = 0;
    job->held_until = 0;
    return job;
}

static void audit_absent(struct ledger *ledger, struct entry *job)
{
    if (job->id && job->unanswered_deletes)
        ledger->deleted_unanswered++;
    else if (job->id && may_be_flushed(ledger, job))
        ledger->flushed++;
    else
        DEMAND(!job->id, "job %ld, put into %s, is lost", job->id, tubes[job->order.tube].name);
    job->gone_at = test_now();
}

/* Its members were entered before it, so they have been audited. */
static void audit_group(const struct ledger *ledger, const struct entry *job)
{
    bool has_members = false;

    for (int i = 0; i < MAX_MEMBERS; i++)
        has_members |= job->order.members[i] && !job->order.members[i]->gone_at;
    DEMAND(job->waits_for_group ? has_members : !awaited_by(ledger, job),
           "job %ld %s for its group", job->id,
           job->waits_for_group ? "still waits" : "does not wait");
}

long ledger_audit(struct ledger *ledger, struct test_client *client)
{
    long live_bytes = 0, cursor = 0;

    ledger->audits++;
    ask(client, "use keyed", "USING keyed");
    do {
        char *whole = strdup(ask_body(client, test_format("scan-jobs 1000 %ld", cursor)));
        cursor = strtol(field(whole, "next"), NULL, 10);
        for (const char *page = whole; (page = strstr(page, "- id: "));) {
            page += strlen("- id: ");
            live_bytes += audit_present(ledger, client, strtol(page, NULL, 10))->order.size + 300;
        }
        free(whole);
    } while (cursor);
    for (struct entry *job = ledger->entries; job < ledger->entries + ledger->sent; job++) {
        if (job->last_audit == ledger->audits)
            audit_group(ledger, job);
        else if (!job->gone_at)
            audit_absent(ledger, job);
    }
    memset(ledger->held_in_tube, 0, sizeof ledger->held_in_tube);
    memset(ledger->held_with_key, 0, sizeof ledger->held_with_key);
    return live_bytes;
}
