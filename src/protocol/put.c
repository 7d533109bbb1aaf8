/* Putting a job, once its body has arrived. */
#include "engine/key.h"
#include "handlers.h"

enum { PRIORITY, DELAY, TTR };

struct tags {
    struct text key; /* empty if there is none */
    nanos key_lasts;
};

/* idp:<key>[:<seconds>] */
static bool parse_key(struct text word, struct tags *tags)
{
    static const struct text prefix = TEXT("idp:");

    if (!text_starts_with(word, prefix) || tags->key.length > 0)
        return false;
    word = text_after(word, prefix.length);
    tags->key = text_take_until(&word, ':');
    return name_is_valid(tags->key) &&
           (word.length == 0 || number_parse_seconds(text_after(word, 1), &tags->key_lasts));
}

static bool parse_tags(struct text tail, struct tags *tags)
{
    *tags = (struct tags){0};
    while (tail.length > 0) {
        if (!parse_key(request_take_word(&tail), tags))
            return false;
    }
    return true;
}

bool put_accepts_tags(struct text tags)
{
    return parse_tags(tags, &(struct tags){0});
}

static void insert(struct session *session, struct job *job)
{
    static const char *const states[] = {
        [JOB_READY] = " READY",   [JOB_DELAYED] = " DELAYED",  [JOB_RESERVED] = " RESERVED",
        [JOB_BURIED] = " BURIED", [JOB_DETACHED] = " DELETED",
    };
    uint64_t new_id = engine_of(session)->next_id;
    struct put_outcome outcome;

    enum result result = client_put(engine_of(session), session->client, job, &outcome);
    if (result != RESULT_OK) {
        reply_failure(session, result);
        return;
    }
    if (outcome.id != new_id)
        session->outcome = outcome.repeats_key ? OUTCOME_SAME_KEY : OUTCOME_SAME_BODY;
    output_await_journal(session->output);
    buffer_add_string(reply_buffer(session), "INSERTED ");
    buffer_add_number(reply_buffer(session), outcome.id);
    if (outcome.repeats_key)
        buffer_add_string(reply_buffer(session), states[outcome.state]);
    reply_line(session, "");
}

void run_put(struct session *session, const struct request *request)
{
    struct engine *engine = engine_of(session);
    struct job *job = request->job;
    struct tags tags;

    job->priority = (uint32_t)request->arguments[PRIORITY].number;
    job->delay = request->arguments[DELAY].number;
    job->ttr = (uint32_t)request->arguments[TTR].number;
    parse_tags(request->tail, &tags);
    if (tags.key.length > 0 &&
        !key_attach(engine, job, tube_name(session->client->used), tags.key, tags.key_lasts)) {
        job_free(engine, job);
        reply_failure(session, RESULT_NO_ROOM);
        return;
    }
    insert(session, job);
}
