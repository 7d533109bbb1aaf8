/* Looking at jobs and tubes, which changes nothing. */
#include "engine/browse.h"
#include "handlers.h"
#include "yaml.h"

enum { NAMES_PER_SLICE = 16 };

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
    struct page page = {jobs, reply_page_size(session, arguments[2].number),
                        request->count > 3 ? arguments[3].number : 0};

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
    size_t size = reply_page_size(session, request->arguments[0].number);

    struct job *job =
        engine_find_job_from(engine, request->count > 1 ? request->arguments[1].number : 0);
    while (job && page.count < size) {
        jobs[page.count++] = job;
        job = engine_find_job_from(engine, job->id + 1);
    }
    page.cursor = job ? job->id : 0;
    reply_shows_id(session, page.cursor);
    reply_page(session, &page);
}

/* The cursor holds the next tube, so that it cannot go away between slices. */
static void release_next_tube(struct session *session)
{
    tube_release(engine_of(session), session->cursor.pointer);
}

static bool list_some_tubes(struct session *session, size_t start)
{
    struct engine *engine = engine_of(session);
    struct tube *tube = session->cursor.pointer;

    for (int i = 0; i < NAMES_PER_SLICE; i++, engine->work++) {
        yaml_word(reply_buffer(session), "- ", tube_name(tube));
        if (tube->link.next == &engine->tubes) {
            reply_end_data(session, start);
            return false;
        }
        tube = container_of(tube->link.next, struct tube, link);
    }
    tube_hold(tube);
    release_next_tube(session);
    session->cursor.pointer = tube;
    return true;
}

void run_list_tubes(struct session *session, const struct request *request)
{
    static const struct slicer slicer = {list_some_tubes, release_next_tube};
    struct tube *first = container_of(engine_of(session)->tubes.next, struct tube, link);
    size_t start = reply_begin_data(session);

    yaml_start(reply_buffer(session));
    reply_in_slices(session, start, &slicer, (union cursor){.pointer = tube_hold(first)});
}

/* Only its own commands change what a session watches, so the cursor stays valid. */
static bool list_some_watches(struct session *session, size_t start)
{
    struct list *link = session->cursor.pointer;

    for (int i = 0; i < NAMES_PER_SLICE; i++, engine_of(session)->work++) {
        const struct watch *watch = container_of(link, struct watch, client_link);
        yaml_word(reply_buffer(session), "- ", tube_name(watch->tube));
        link = link->next;
        if (link == &session->client->watches) {
            reply_end_data(session, start);
            return false;
        }
    }
    session->cursor.pointer = link;
    return true;
}

void run_list_tubes_watched(struct session *session, const struct request *request)
{
    static const struct slicer slicer = {.step = list_some_watches};
    size_t start = reply_begin_data(session);

    yaml_start(reply_buffer(session));
    reply_in_slices(session, start, &slicer,
                    (union cursor){.pointer = session->client->watches.next});
}

void run_list_tube_used(struct session *session, const struct request *request)
{
    buffer_add_string(reply_buffer(session), "USING ");
    buffer_add_text(reply_buffer(session), tube_name(session->client->used));
    reply_line(session, "");
}
