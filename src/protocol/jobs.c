/* The commands that describe jobs: one at a time, or a page at a time. */
#include "engine/browse.h"
#include "engine/key.h"
#include "handlers.h"
#include "yaml.h"

/* A mapping about one job, at the top of a reply or as an item of a list. */
struct entry {
    struct session *session;
    const struct job *job;
    const char *indent;
};

/* Starts a line, and returns the buffer to finish it in. */
static struct buffer *line_of(struct entry entry)
{
    buffer_add_string(reply_buffer(entry.session), entry.indent);
    return reply_buffer(entry.session);
}

static void add_count(struct entry entry, enum job_counter counter)
{
    buffer_add_text(line_of(entry), job_counter_name(counter));
    yaml_number(reply_buffer(entry.session), ": ", job_count(entry.job, counter));
}

static void add_name_if_any(struct entry entry, const char *key, struct text name)
{
    if (name.length > 0)
        yaml_name(line_of(entry), key, name);
}

static void add_identity(struct entry entry, const char *id_key)
{
    const struct job *job = entry.job;

    reply_shows_id(entry.session, job->id);
    yaml_number(reply_buffer(entry.session), id_key, job->id);
    yaml_name(line_of(entry), "tube: ", tube_name(job->tube));
    yaml_word(line_of(entry), "state: ", job_state_name(job->state));
    yaml_number(line_of(entry), "pri: ", job->priority);
    yaml_number(line_of(entry),
                "age: ", elapsed(job->created, engine_of(entry.session)->now) / SECOND);
}

static void add_keys_and_groups(struct entry entry)
{
    const struct key *key = job_key(entry.job);
    struct tag_names tags = job_tag_names(entry.job);

    if (key) {
        yaml_name(line_of(entry), "key: ", key_name(key));
        yaml_seconds(line_of(entry), "key-lasts: ", key->span);
    }
    add_name_if_any(entry, "concurrency-key: ", tags.concurrency_key);
    if (tags.concurrency_limit > 0)
        yaml_number(line_of(entry), "concurrency-limit: ", tags.concurrency_limit);
    add_name_if_any(entry, "group: ", tags.group);
    add_name_if_any(entry, "after: ", tags.after);
}

/* Whichever of these apply. The job has a history. */
static void add_history(struct entry entry)
{
    const struct job *job = entry.job;
    nanos now = engine_of(entry.session)->now;

    if (job->state == JOB_RESERVED) {
        const struct session *holder = job_holder(job)->owner;
        yaml_number(line_of(entry), "connection: ", holder ? holder->id : 0);
        yaml_number(line_of(entry), "held-for: ", elapsed(job_since(job), now) / SECOND);
    }
    add_name_if_any(entry, "origin: ", job_origin(job));
    if (job_failure(job) != CAUSE_NONE) {
        yaml_word(line_of(entry), "cause: ", job_failure_name(job_failure(job)));
        yaml_number(line_of(entry), "failed-ago: ", elapsed(job->history->failed_at, now) / SECOND);
    }
    if (job->history->failed_by)
        yaml_text(line_of(entry), "failed-by: ", symbol_text(job->history->failed_by));
    if (job_note(job).length > 0)
        yaml_text(line_of(entry), "note: ", job_note(job));
    if (job_extras(job))
        add_keys_and_groups(entry);
}

static uint64_t file_of(const struct engine *engine, const struct job *job)
{
    return engine->journal ? engine->journal->segment_of(engine->journal, job) : 0;
}

/* Some clients refuse keys that they do not know, so there must be no new ones here. */
static void add_standard_keys(struct entry entry)
{
    const struct engine *engine = engine_of(entry.session);
    struct buffer *buffer = reply_buffer(entry.session);
    const struct job *job = entry.job;

    add_identity(entry, "id: ");
    yaml_number(buffer, "delay: ", job_delay(job) / SECOND);
    yaml_number(buffer, "ttr: ", job->ttr);
    yaml_number(buffer, "time-left: ", seconds_left(engine->now, job_deadline(job)));
    yaml_number(buffer, "file: ", file_of(engine, job));
    for (int counter = 0; counter <= JOB_KICKS; counter++)
        add_count(entry, counter);
}

static void add_description(struct entry entry)
{
    static const char *const blockers[] = {
        [BLOCKED_BY_GROUP] = "group",
        [BLOCKED_BY_PAUSE] = "pause",
        [BLOCKED_BY_CONCURRENCY_KEY] = "concurrency-key",
        [BLOCKED_BY_MAX_RESERVED] = "max-reserved",
        [BLOCKED_BY_RATE] = "rate",
        [BLOCKED_BY_NO_WORKERS] = "no-workers",
    };
    const char *blocker = blockers[engine_find_blocker(engine_of(entry.session), entry.job)];

    add_standard_keys(entry);
    add_count(entry, JOB_ATTEMPTS);
    add_count(entry, JOB_CRASHES);
    if (entry.job->has_history)
        add_history(entry);
    if (blocker)
        yaml_word(line_of(entry), "blocked-by: ", text_of(blocker));
}

static void reply_mapping(struct session *session, uint64_t id, void (*add)(struct entry))
{
    const struct job *job = engine_find_job(engine_of(session), id);
    size_t start = reply_begin_data(session);

    if (!job) {
        reply_failure(session, RESULT_NOT_FOUND);
        return;
    }
    yaml_start(reply_buffer(session));
    add((struct entry){session, job, ""});
    reply_end_data(session, start);
}

void run_stats_job(struct session *session, const struct request *request)
{
    reply_mapping(session, request->arguments[0].number, add_standard_keys);
}

void run_describe_job(struct session *session, const struct request *request)
{
    reply_mapping(session, request->arguments[0].number, add_description);
}

static void add_item(struct session *session, const struct job *job)
{
    struct entry entry = {session, job, "  "};
    struct buffer *buffer = reply_buffer(session);
    nanos left = elapsed(engine_of(session)->now, job_deadline(job));

    add_identity(entry, "- id: ");
    yaml_number(buffer, "  size: ", job->size);
    add_count(entry, JOB_RESERVES);
    yaml_number(buffer, "  ttr: ", job->ttr);
    /* Rounded up, so that a job that is copied with this delay does not run early. */
    yaml_seconds(buffer, "  time-left: ", left + MILLISECOND - 1);
    if (!job->has_history)
        return;
    for (int counter = JOB_RESERVES + 1; counter < JOB_COUNTER_COUNT; counter++) {
        if (job_count(job, counter) > 0)
            add_count(entry, counter);
    }
    add_history(entry);
}

static void reply_page(struct session *session, const struct page *page)
{
    size_t start = reply_begin_page(session, page->cursor, "jobs", page->count);
    for (size_t i = 0; i < page->count; i++)
        add_item(session, page->jobs[i]);
    reply_end_data(session, start);
}

/* For list-jobs too, which has no body. */
void run_find_jobs(struct session *session, const struct request *request)
{
    const struct argument *arguments = request->arguments;
    struct job *jobs[COMMAND_MAX_PAGE];
    struct page page = {jobs, reply_page_size(session, arguments[2].number),
                        request_optional_number(request, 3)};
    struct text needle = command_has_body(request->command) ? request->body : text_of("");

    struct tube *tube = named_tube(session, request);
    if (!tube)
        return;
    enum result result =
        engine_browse(engine_of(session), tube, arguments[1].number, needle, &page);
    if (result == RESULT_OK)
        reply_page(session, &page);
    else
        reply_failure(session, result);
}

void run_scan_jobs(struct session *session, const struct request *request)
{
    struct job *jobs[COMMAND_MAX_PAGE];
    struct page page = {jobs, reply_page_size(session, request->arguments[0].number),
                        request_optional_number(request, 1)};

    engine_scan(engine_of(session), &page);
    reply_shows_id(session, page.cursor);
    reply_page(session, &page);
}
