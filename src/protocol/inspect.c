/* Peeking at jobs, and listing tubes. */
#include "engine/lanes.h"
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
    show(session, lanes_head(session->client->used, JOB_READY));
}

void run_peek_delayed(struct session *session, const struct request *request)
{
    show(session, lanes_head(session->client->used, JOB_DELAYED));
}

void run_peek_buried(struct session *session, const struct request *request)
{
    show(session, lanes_head(session->client->used, JOB_BURIED));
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
