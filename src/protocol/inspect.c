/* Looking at jobs and tubes, which changes nothing. */
#include "engine/browse.h"
#include "handlers.h"
#include "yaml.h"

static void show(struct session *session, struct job *job)
{
    if (job)
        reply_job(session, "FOUND", job);
    else
        reply_failure(session, RESULT_NOT_FOUND);
}

void run_peek(struct session *session, const struct request *request)
{
    show(session, engine_find_job(engine_of(session), request->arguments[0].number));
}

void run_peek_ready(struct session *session, const struct request *request)
{
    show(session, tube_head(session->client->used, JOB_READY));
}

void run_peek_delayed(struct session *session, const struct request *request)
{
    show(session, tube_head(session->client->used, JOB_DELAYED));
}

void run_peek_buried(struct session *session, const struct request *request)
{
    show(session, tube_head(session->client->used, JOB_BURIED));
}

static void add_entry(struct session *session, const struct job *job)
{
    struct buffer *buffer = reply_buffer(session);
    nanos now = engine_of(session)->now;
    nanos left = elapsed(now, job_deadline(job));

    reply_shows_id(session, job->id);
    yaml_number(buffer, "- id: ", job->id);
    yaml_name(buffer, "  tube: ", tube_name(job->tube));
    yaml_word(buffer, "  state: ", job_state_name(job->state));
    yaml_number(buffer, "  pri: ", job->priority);
    yaml_number(buffer, "  age: ", elapsed(job->created, now) / SECOND);
    yaml_number(buffer, "  size: ", job->size);
    yaml_number(buffer, "  reserves: ", job_counts(job).reserves);
    yaml_number(buffer, "  ttr: ", job->ttr);
    /* Rounded up, so that a job that is copied with this delay does not run early. */
    yaml_seconds(buffer, "  time-left: ", left + MILLISECOND - 1);
    if (job->state == JOB_RESERVED) {
        const struct session *holder = job_holder(job)->owner;
        yaml_number(buffer, "  connection: ", holder ? holder->id : 0);
    }
}

static void reply_page(struct session *session, const struct page *page)
{
    struct buffer *buffer = reply_buffer(session);
    size_t start = reply_begin_data(session);

    yaml_start(buffer);
    yaml_number(buffer, "next: ", page->cursor);
    buffer_add_string(buffer, page->count > 0 ? "jobs:\n" : "jobs: []\n");
    for (size_t i = 0; i < page->count; i++)
        add_entry(session, page->jobs[i]);
    reply_end_data(session, start);
}

void run_list_jobs(struct session *session, const struct request *request)
{
    const struct argument *arguments = request->arguments;
    struct job *jobs[COMMAND_MAX_PAGE];
    struct page page = {jobs, arguments[2].number, request->count > 3 ? arguments[3].number : 0};

    struct tube *tube = named_tube(session, request);
    if (!tube)
        return;
    enum result result = engine_browse(engine_of(session), tube, arguments[1].number, &page);
    if (result == RESULT_OK)
        reply_page(session, &page);
    else
        reply_failure(session, result);
}

void run_scan_jobs(struct session *session, const struct request *request)
{
    const struct engine *engine = engine_of(session);
    struct job *jobs[COMMAND_MAX_PAGE];
    struct page page = {.jobs = jobs};

    struct job *job =
        engine_find_job_from(engine, request->count > 1 ? request->arguments[1].number : 0);
    while (job && page.count < request->arguments[0].number) {
        jobs[page.count++] = job;
        job = engine_find_job_from(engine, job->id + 1);
    }
    page.cursor = job ? job->id : 0;
    reply_shows_id(session, page.cursor);
    reply_page(session, &page);
}

static void list_tubes_from(struct session *session, size_t start, struct list *link)
{
    struct engine *engine = engine_of(session);

    for (uint64_t work = engine->work; link != &engine->tubes; link = link->next, engine->work++) {
        struct tube *tube = container_of(link, struct tube, link);
        if (!engine_has_time(engine, work)) {
            reply_suspend_data(session, start);
            session->phase = PHASE_LISTING;
            session->next_tube = tube_hold(tube);
            return;
        }
        yaml_word(reply_buffer(session), "- ", tube_name(tube));
    }
    reply_end_data(session, start);
    session->phase = PHASE_LINE;
}

void run_list_tubes(struct session *session, const struct request *request)
{
    size_t start = reply_begin_data(session);
    yaml_start(reply_buffer(session));
    list_tubes_from(session, start, engine_of(session)->tubes.next);
}

void inspect_go_on_listing(struct session *session)
{
    struct tube *tube = session->next_tube;
    list_tubes_from(session, reply_resume_data(session), &tube->link);
    tube_release(engine_of(session), tube);
}

void run_list_tubes_watched(struct session *session, const struct request *request)
{
    size_t start = reply_begin_data(session);

    yaml_start(reply_buffer(session));
    list_for_each (link, &session->client->watches) {
        const struct watch *watch = container_of(link, struct watch, client_link);
        yaml_word(reply_buffer(session), "- ", tube_name(watch->tube));
    }
    reply_end_data(session, start);
}

void run_list_tube_used(struct session *session, const struct request *request)
{
    buffer_add_string(reply_buffer(session), "USING ");
    buffer_add_text(reply_buffer(session), tube_name(session->client->used));
    reply_line(session, "");
}
