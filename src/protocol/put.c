/* Putting a job, once its body has arrived: `put`, and `import-job` for a job from a dump. */
#include "engine/key.h"
#include "handlers.h"

enum { PRIORITY, DELAY, TTR };

struct tags {
    struct put_options options;
    nanos failed_ago;
    uint64_t note_length;
};

static bool is(struct text text, const char *word)
{
    return text_equals(text, text_of(word));
}

/* Each tag can be given once. */
static bool parse_name(struct text value, struct text *name)
{
    bool is_first = name->length == 0;
    *name = value;
    return is_first && name_is_valid(value);
}

/* idp:<key>[:<seconds>], con:<key>[:<n>], grp:<name> or aft:<name> */
static bool parse_put_tag(struct text tag, struct text value, struct put_options *options)
{
    struct tag_names *names = &options->tags;
    struct text number = value, key = text_take_until(&number, ':');
    uint64_t limit = 1;

    if (is(tag, "idp"))
        return parse_name(key, &options->key) &&
               (number.length == 0 ||
                number_parse_seconds(text_after(number, 1), &options->key_span));
    if (is(tag, "con")) {
        if (number.length > 0 && !number_parse(text_after(number, 1), UINT32_MAX, &limit))
            return false;
        names->concurrency_limit = (uint32_t)limit;
        return limit > 0 && parse_name(key, &names->concurrency_key);
    }
    return is(tag, "grp") ? parse_name(value, &names->group)
                          : is(tag, "aft") && parse_name(value, &names->after);
}

static bool parse_failure(struct text value, enum cause *failure)
{
    for (*failure = CAUSE_NONE + 1; *failure <= CAUSE_LAST_FAILURE; ++*failure) {
        if (text_equals(value, job_failure_name(*failure)))
            return true;
    }
    return false;
}

static bool parse_import_tag(struct text tag, struct text value, struct tags *tags)
{
    struct job_status *past = &tags->options.past;
    uint64_t count;

    for (int counter = 0; counter < JOB_COUNTER_COUNT; counter++) {
        if (text_equals(tag, job_counter_name(counter)) &&
            number_parse(value, UINT32_MAX, &count)) {
            past->counts[counter] = (uint32_t)count;
            return true;
        }
    }
    if (is(tag, "state") && is(value, "buried")) {
        past->state = JOB_BURIED;
        return true;
    }
    if (is(tag, "origin"))
        return past->restarts_attempts = parse_name(value, &past->origin);
    if (is(tag, "cause"))
        return parse_failure(value, &past->failure);
    if (is(tag, "failed-ago"))
        return number_parse_seconds(value, &tags->failed_ago);
    if (is(tag, "failed-by"))
        return (past->failed_by = value).length <= JOB_MAX_ADDRESS;
    return is(tag, "note") && number_parse(value, JOB_MAX_NOTE, &tags->note_length);
}

static bool parse_tags(struct text tail, bool is_import, struct tags *tags)
{
    *tags = (struct tags){.options.is_import = is_import};
    while (tail.length > 0) {
        struct text value = request_take_word(&tail), tag = text_take_until(&value, ':');
        if (value.length == 0)
            return false;
        value = text_after(value, 1);
        if (!parse_put_tag(tag, value, &tags->options) &&
            !(is_import && parse_import_tag(tag, value, tags)))
            return false;
    }
    return true;
}

bool put_accepts_tags(struct text tags)
{
    struct tags unused;
    return parse_tags(tags, false, &unused);
}

bool import_accepts_tags(struct text tags)
{
    struct tags unused;
    return parse_tags(tags, true, &unused);
}

static void insert(struct session *session, const struct request *request, struct job *job,
                   const struct put_options *options)
{
    static const char *const states[] = {
        [JOB_READY] = " READY",   [JOB_DELAYED] = " DELAYED",  [JOB_RESERVED] = " RESERVED",
        [JOB_BURIED] = " BURIED", [JOB_DETACHED] = " DELETED",
    };
    struct put_outcome outcome;

    job->priority = (uint32_t)request->arguments[PRIORITY].number;
    job->delay = request->arguments[DELAY].number;
    job->ttr = (uint32_t)request->arguments[TTR].number;
    enum result result = client_put(engine_of(session), session->client, job, options, &outcome);
    if (result != RESULT_OK) {
        reply_failure(session, result);
        return;
    }
    if (outcome.is_repeat)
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
    struct tags tags;
    bool has_tags = request->tail.length > 0 && parse_tags(request->tail, false, &tags);
    insert(session, request, request->job, has_tags ? &tags.options : NULL);
}

/* The note has arrived at the end of the body, so the job itself needs a block of its own. */
static void import_with_note(struct session *session, const struct request *request,
                             struct tags *tags)
{
    struct text all = job_body(request->job);
    struct job *job = job_new(engine_of(session), (uint32_t)(all.length - tags->note_length));

    if (job) {
        memcpy(job->body, all.data, job->size);
        tags->options.note = text_after(all, job->size);
        insert(session, request, job, &tags->options);
    } else {
        reply_failure(session, RESULT_NO_ROOM);
    }
    job_free(engine_of(session), request->job);
}

void run_import_job(struct session *session, const struct request *request)
{
    struct engine *engine = engine_of(session);
    uint32_t size = request->job->size;
    struct tags tags;

    parse_tags(request->tail, true, &tags);
    tags.options.past.failed_at = max(elapsed(tags.failed_ago, engine->now), 1);
    if (tags.note_length > size || size - tags.note_length > session->service->max_job_size) {
        job_free(engine, request->job);
        reply_refusal(session, tags.note_length > size ? OUTCOME_BAD_FORMAT : OUTCOME_TOO_BIG);
    } else if (tags.note_length > 0) {
        import_with_note(session, request, &tags);
    } else {
        insert(session, request, request->job, &tags.options);
    }
}

void run_import_key(struct session *session, const struct request *request)
{
    const struct argument *arguments = request->arguments;
    enum result result =
        key_import(engine_of(session), arguments[0].text, arguments[1].text, arguments[2].number);
    reply_to_change(session, result, "IMPORTED");
}
