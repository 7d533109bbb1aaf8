#include "ledger.h"

#include "support/rng.h"

#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>

struct ledger *ledger_create(void)
{
    struct ledger *ledger = mmap(NULL, sizeof *ledger, PROT_READ | PROT_WRITE,
                                 MAP_SHARED | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);

    ck_assert(ledger != MAP_FAILED);
    return ledger;
}

struct entry *ledger_add(struct ledger *ledger, const char *tube, int size, int ttr, bool has_key)
{
    long serial = ledger->sent++;

    DEMAND(serial < MAX_JOBS, "the ledger is full");
    ledger->entries[serial] = (struct entry){.tube = tube,
                                             .size = size,
                                             .ttr = ttr,
                                             .has_key = has_key,
                                             .first_flush = ledger->flushes_done + 1};
    return &ledger->entries[serial];
}

/* The job's place in the ledger, and then letters that follow from it. */
static void write_body(const struct ledger *ledger, const struct entry *job, char *body)
{
    struct rng rng = {job - ledger->entries};

    for (int i = sprintf(body, "%td ", job - ledger->entries); i < job->size; i++)
        body[i] = (char)('a' + rng_below(&rng, 26));
    body[job->size] = '\0';
}

const char *ledger_put_command(const struct ledger *ledger, const struct entry *job, int priority,
                               double delay)
{
    char body[MAX_BODY + 1];
    /* The key outlives the job by longer than any client waits. */
    const char *key =
        job->has_key ? test_format(" idp:%td:%d", job - ledger->entries, PATIENCE_SECONDS + 5) : "";

    write_body(ledger, job, body);
    return test_format("put %d %.3f %d %d%s\r\n%s", priority, delay, job->ttr, job->size, key,
                       body);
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

static struct entry *audit_present(struct ledger *ledger, struct test_client *client, long id)
{
    say(client, "peek %ld", id);
    struct entry *job = ledger_recognize(ledger, hear(client), test_now());

    DEMAND(!job->last_flush || job->last_flush > ledger->flushes_done, "job %ld survived a flush",
           id);
    if (job->has_key) {
        say(client, "%s", ledger_put_command(ledger, job, 0, 0));
        DEMAND(test_starts_with(hear(client), test_format("INSERTED %ld ", id)),
               "job %ld has lost its key: %s", id, client->reply);
    }
    job->last_audit = ledger->audits;
    job->unanswered_deletes = 0;
    job->held_until = 0;
    return job;
}

static void audit_absent(struct ledger *ledger, struct entry *job)
{
    if (job->id && job->unanswered_deletes)
        ledger->deleted_unanswered++;
    else if (job->id && strcmp(job->tube, "scratch") == 0 &&
             job->first_flush <= ledger->flushes_sent)
        ledger->flushed++;
    else
        DEMAND(!job->id, "job %ld, put into %s, is lost", job->id, job->tube);
    job->gone_at = test_now();
}

long ledger_audit(struct ledger *ledger, struct test_client *client)
{
    long live_bytes = 0, cursor = 0;

    ledger->audits++;
    ask(client, "use keyed", "USING keyed");
    do {
        const char *page =
            test_format("%s", ask_body(client, test_format("scan-jobs 1000 %ld", cursor)));
        cursor = strtol(strstr(page, "next: ") + strlen("next: "), NULL, 10);
        while ((page = strstr(page, "- id: "))) {
            page += strlen("- id: ");
            live_bytes += audit_present(ledger, client, strtol(page, NULL, 10))->size + 70;
        }
    } while (cursor);
    for (struct entry *job = ledger->entries; job < ledger->entries + ledger->sent; job++)
        if (!job->gone_at && job->last_audit != ledger->audits)
            audit_absent(ledger, job);
    return live_bytes;
}
