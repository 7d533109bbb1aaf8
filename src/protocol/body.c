/* A body that arrives with its line is used where it lies. Any other is collected in a struct body,
 * with a copy of the line, and the command runs once all of it is there.
 *
 * The quick way to collect a job's body is to make the job first and read straight into it. But
 * then merely announcing a put takes memory, so that is allowed only for a small share of the
 * limit. Beyond it the bytes go into a block that grows as they come, and are copied to the job
 * later.
 *
 * Senders can also stall half-way. When memory is nearly full and arriving bodies hold over a
 * quarter of it, the commands of those that have been silent longest are refused. */
#include "body.h"

#include "events.h"
#include "handlers.h"

#include <assert.h>

enum {
    /* A longer body moves into its job now, since copying all of it would hold up everyone. */
    MAX_COPIED = 1024 * 1024,
    /* Texts are taken on a full server too, while arriving bodies hold less than this. */
    TEXTS_IN_MARGIN = 2 * 1024 * 1024,
};

struct body {
    struct list link; /* in the service's `bodies` */
    struct session *session;
    const struct command *command;
    struct job *job; /* once there is one */
    char *bytes;     /* in the job, or else a block of its own */
    size_t size, capacity;
    size_t announced; /* its part of the journal's `arriving` */
    size_t line_length;
    char line[];
};

static struct memory *memory_of(const struct service *service)
{
    return service->engine->memory;
}

size_t body_reclaimable(const struct service *service)
{
    return saturating_sub(service->body_bytes, memory_of(service)->limit / 4);
}

/* Refuses other sessions' stalled commands, if they stand in the way of `size` more bytes. It
 * leaves a margin, for the tubes that producers need. */
static void make_room(struct session *session, size_t size)
{
    struct service *service = session->service;
    const struct memory *memory = memory_of(service);

    while (body_reclaimable(service) > 0 &&
           memory_stored(memory) + size + ENGINE_HEADROOM > memory->limit - memory->limit / 16) {
        const struct body *stalest = container_of(service->bodies.next, struct body, link);
        if (stalest->session == session)
            return;
        struct session *stalled = stalest->session;
        session_refuse_body(stalled, OUTCOME_NO_ROOM);
        stalled->host->wake(stalled);
    }
}

static struct job *new_job(struct session *session, size_t size)
{
    make_room(session, size);
    return client_begin_put(engine_of(session), session->client, (uint32_t)size);
}

/* memory_resize, for what counts in `body_bytes`. */
static void *grow_block(struct session *session, void *block, size_t size, size_t new_size)
{
    struct service *service = session->service;
    size_t growth = new_size - size;

    make_room(session, growth);
    if (!(service->body_bytes + growth <= TEXTS_IN_MARGIN
              ? memory_has_margin(memory_of(service), growth)
              : memory_has_room(memory_of(service), growth)))
        return NULL;
    block = memory_resize(memory_of(service), block, size, new_size);
    if (block)
        service->body_bytes += growth;
    return block;
}

static void free_bytes(struct service *service, struct body *body)
{
    if (body->job)
        job_free(service->engine, body->job);
    else
        memory_free(memory_of(service), body->bytes, body->capacity);
    service->body_bytes -= body->capacity;
}

static void announce(struct service *service, struct body *body, size_t size)
{
    if (service->engine->journal)
        service->engine->journal->arriving += (uint64_t)size - body->announced;
    body->announced = size;
}

static void free_body(struct service *service, struct body *body)
{
    announce(service, body, 0);
    free_bytes(service, body);
    list_remove(&body->link);
    service->body_bytes -= sizeof *body + body->line_length;
    memory_free(memory_of(service), body, sizeof *body + body->line_length);
}

void body_free(struct session *session)
{
    free_body(session->service, session->body);
}

static size_t refuse(struct session *session, const struct request *request, enum outcome outcome)
{
    session->remaining = request->body.length;
    session_refuse_body(session, outcome);
    return 0;
}

/* `ending` is the two bytes after the body. */
static void complete(struct session *session, const struct request *request, const char *ending)
{
    bool has_crlf = memcmp(ending, "\r\n", 2) == 0;

    if (has_crlf && !(request->job && session->service->draining)) {
        request->command->run(session, request);
        return;
    }
    if (request->job)
        client_cancel_put(engine_of(session), request->job);
    reply_refusal(session, has_crlf ? OUTCOME_DRAINING : OUTCOME_EXPECTED_CRLF);
}

static bool start_collecting(struct session *session, const struct request *request)
{
    struct body *body = grow_block(session, NULL, 0, sizeof *body + request->line.length);
    if (!body)
        return false;
    *body = (struct body){
        .session = session,
        .command = request->command,
        .size = request->body.length,
        .line_length = request->line.length,
    };
    memcpy(body->line, request->line.data, request->line.length);
    list_append(&session->service->bodies, &body->link);
    session->phase = PHASE_BODY;
    session->body = body;
    session->remaining = body->size;
    return true;
}

/* So that a sender learns of a full server before it has sent much. */
static bool might_fit(const struct service *service, size_t size)
{
    const struct memory *memory = memory_of(service);
    return memory_stored(memory) - body_reclaimable(service) + size <= memory->limit;
}

size_t body_begin(struct session *session, struct request *request, struct text input)
{
    const struct service *service = session->service;
    bool adds_job = request->command->flags & COMMAND_ADDS_JOB;
    size_t size = request->body.length;

    if (size >
        min((adds_job ? service->max_job_size : 0) + request->command->max_text, JOB_MAX_SIZE))
        return refuse(session, request, OUTCOME_TOO_BIG);
    if (adds_job && service->draining)
        return refuse(session, request, OUTCOME_DRAINING);
    if (input.length < size + 2) {
        if ((adds_job && !might_fit(service, size)) || !start_collecting(session, request))
            refuse(session, request, OUTCOME_NO_ROOM);
        return 0;
    }

    request->job = adds_job ? new_job(session, size) : NULL;
    if (adds_job && !request->job)
        return refuse(session, request, OUTCOME_NO_ROOM);
    request->body.data = adds_job ? memcpy(request->job->body, input.data, size) : input.data;
    complete(session, request, input.data + size);
    return size + 2;
}

static size_t received(const struct session *session)
{
    return session->body->size - session->remaining;
}

static bool move_to_job(struct session *session)
{
    struct body *body = session->body;
    struct job *job = new_job(session, body->size);

    if (!job)
        return false;
    if (body->bytes)
        memcpy(job->body, body->bytes, received(session));
    free_bytes(session->service, body);
    body->job = job;
    body->bytes = job->body;
    body->capacity = body->size;
    announce(session->service, body, body->size > MAX_COPIED ? body->size : 0);
    session->service->body_bytes += body->capacity;
    return true;
}

/* Makes space for the body's first `needed` bytes. */
static bool make_space(struct session *session, size_t needed)
{
    struct body *body = session->body;
    size_t share = memory_of(session->service)->limit / 16;

    if (!body->job && body->command->flags & COMMAND_ADDS_JOB &&
        (session->service->body_bytes + body->size <= share || needed == body->size ||
         needed > min(share, MAX_COPIED)))
        return move_to_job(session);
    if (needed <= body->capacity)
        return true;

    size_t capacity = min(needed + needed / 8, body->size);
    char *bytes = grow_block(session, body->bytes, body->capacity, capacity);
    if (bytes) {
        body->bytes = bytes;
        body->capacity = capacity;
    }
    return bytes;
}

static void note_progress(struct session *session)
{
    list_remove(&session->body->link);
    list_append(&session->service->bodies, &session->body->link);
}

struct iovec session_body_space(const struct session *session)
{
    if (session->phase != PHASE_BODY || !session->body->job)
        return (struct iovec){0};
    return (struct iovec){session->body->bytes + received(session), session->remaining};
}

void session_took_body(struct session *session, size_t count)
{
    assert(session->phase == PHASE_BODY && count <= session->remaining);
    session->remaining -= count;
    note_progress(session);
}

static void complete_collected(struct session *session, const char *ending)
{
    struct body *body = session->body;
    struct request request;

    request_parse((struct text){body->line, body->line_length}, &request);
    request.body.data = body->bytes ? body->bytes : "";
    request.job = body->job;
    if (body->job) { /* it is the handler's now */
        body->job = NULL;
        body->bytes = NULL;
    }
    session->phase = PHASE_LINE;
    complete(session, &request, ending);
    free_body(session->service, body);
}

size_t body_take(struct session *session, struct text input)
{
    size_t length = min(input.length, session->remaining);

    note_progress(session);
    if (!make_space(session, received(session) + length)) {
        session_refuse_body(session, OUTCOME_NO_ROOM);
        return 0;
    }
    if (length > 0)
        memcpy(session->body->bytes + received(session), input.data, length);
    session->remaining -= length;
    if (input.length - length < 2)
        return length;
    complete_collected(session, input.data + length);
    return length + 2;
}
