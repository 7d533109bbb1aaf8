#include "sim.h"

#include "engine/key.h"
#include "engine/policy.h"

#include <assert.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

void sim_start(struct sim *sim)
{
    *sim = (struct sim){.changes = buffer_new(&sim->scratch)};
    memory_init(&sim->memory, SIZE_MAX);
    memory_init(&sim->scratch, SIZE_MAX);
    list_init(&sim->peers);
    sim->engine = engine_new(&sim->memory, CLOCK_ORIGIN, 1);
    assert(sim->engine);
    service_init(&sim->service, sim->engine);
}

void sim_stop(struct sim *sim)
{
    for (struct list *link; (link = list_pop(&sim->peers));) {
        struct peer *peer = container_of(link, struct peer, link);
        session_close(&peer->session);
        buffer_free(&peer->input);
        buffer_free(&peer->heard);
        free(peer);
    }
    sim->engine->journal = NULL;
    engine_free(sim->engine);
    assert(sim->memory.buffered == 0 && sim->memory.promised == 0);
    buffer_free(&sim->changes);
    memory_destroy(&sim->memory);
    memory_destroy(&sim->scratch);
}

static bool has_room(struct journal *journal, size_t records, size_t note_size)
{
    return !container_of(journal, struct sim, journal)->disk_is_full;
}

static bool has_room_for_job(struct journal *journal, const struct job *job)
{
    return has_room(journal, 1, 0);
}

static bool would_take_put(const struct journal *journal, uint32_t size)
{
    return !container_of(journal, struct sim, journal)->disk_is_full;
}

static uint64_t segment_of(const struct journal *journal, const struct job *job)
{
    return 0;
}

static void note(struct journal *journal, const char *change, uint64_t id)
{
    struct sim *sim = container_of(journal, struct sim, journal);

    buffer_printf(&sim->changes, "%s %" PRIu64 ", ", change, id);
    journal->appended += 1 + sim->record_padding;
}

static void job_added(struct journal *journal, struct job *job)
{
    note(journal, "added", job->id);
}

static void job_changed(struct journal *journal, struct job *job, struct job_change change)
{
    note(journal, job_state_name(job->state).data, job->id);
}

static void job_removed(struct journal *journal, struct job *job)
{
    note(journal, "removed", job->id);
}

static void item_changed(struct journal *journal, struct journal_item *item, enum journal_need need)
{
    if (item->kind == ITEM_TUBE) {
        const struct tube *tube = container_of(item, struct tube, item);
        note(journal, tube->name, tube->pause / SECOND);
    } else if (item->kind == ITEM_POLICY) {
        note(journal, "rule", container_of(item, struct policy_rule, item)->serial);
    } else {
        note(journal, "remembered", container_of(item, struct key, item)->job_id);
    }
}

static void item_removed(struct journal *journal, struct journal_item *item)
{
    if (item->kind == ITEM_KEY)
        note(journal, "forgotten", container_of(item, struct key, item)->job_id);
}

static void item_moved(struct journal *journal, const struct journal_item *old,
                       struct journal_item *item)
{
}

void sim_use_journal(struct sim *sim)
{
    sim->journal = (struct journal){
        .has_room_for_job = has_room_for_job,
        .has_room = has_room,
        .would_take_put = would_take_put,
        .segment_of = segment_of,
        .job_added = job_added,
        .job_changed = job_changed,
        .job_removed = job_removed,
        .item_changed = item_changed,
        .item_removed = item_removed,
        .item_moved = item_moved,
    };
    sim->engine->journal = &sim->journal;
    sim_sync(sim);
}

void sim_sync(struct sim *sim)
{
    sim->journal.committed = sim->journal.appended;
    sim->journal.committed_id = sim->engine->next_id - 1;
}

/* Every peer gets every turn, so none needs waking. */
static void wake(struct session *session)
{
}

static void describe(const struct session *session, char address[SESSION_ADDRESS_SIZE])
{
    snprintf(address, SESSION_ADDRESS_SIZE, "peer-%" PRIu64, session->id);
}

static enum role authenticate(struct session *session, struct text token)
{
    return text_equals(token, text_of(SIM_TOKEN)) ? ROLE_ADMIN : ROLE_NONE;
}

struct peer *sim_connect(struct sim *sim)
{
    static const struct session_host host = {
        .wake = wake,
        .describe = describe,
        .authenticate = authenticate,
    };
    struct peer *peer = malloc(sizeof *peer);

    assert(peer);
    *peer = (struct peer){.sim = sim, .read_size = SIZE_MAX};
    peer->input = peer->heard = buffer_new(&sim->scratch);
    if (!session_open(&peer->session, &sim->service, &host, ROLE_ADMIN)) {
        free(peer);
        return NULL;
    }
    list_append(&sim->peers, &peer->link);
    return peer;
}

static bool read_output(struct peer *peer)
{
    struct iovec vectors[4];
    size_t total = 0;

    int count = peer->session.output ? output_peek(peer->session.output, vectors, 4) : 0;
    for (int i = 0; i < count; i++) {
        size_t length = min(vectors[i].iov_len, peer->read_size - total);
        buffer_add(&peer->heard, vectors[i].iov_base, length);
        total += length;
    }
    if (total > 0)
        session_sent(&peer->session, total);
    return total > 0;
}

bool peer_turn(struct peer *peer)
{
    struct session *session = &peer->session;
    uint8_t phase = session->phase;
    bool has_more_to_do = false;
    size_t taken = 0;

    if (buffer_length(&peer->input) > 0 || phase == PHASE_SLICING)
        taken = session_feed(session, buffer_text(&peer->input), false, &has_more_to_do);
    buffer_consume(&peer->input, taken);
    if (session->phase == PHASE_ABORTED && (session->client || session->output)) {
        session_close(session);
        return true;
    }
    return read_output(peer) || taken > 0 || has_more_to_do || session->phase != phase;
}

bool sim_turn(struct sim *sim)
{
    bool did_something = false;

    list_for_each (link, &sim->peers)
        did_something |= peer_turn(container_of(link, struct peer, link));
    did_something |= engine_next_tick(sim->engine) <= sim->engine->now;
    engine_tick(sim->engine);
    return did_something;
}

void sim_settle(struct sim *sim)
{
    while (sim_turn(sim))
        continue;
}

void sim_wait(struct sim *sim, nanos duration)
{
    struct engine *engine = sim->engine;
    nanos end = engine->now + duration;

    for (sim_settle(sim); engine->now < end; sim_settle(sim))
        engine->now = earliest(end, engine_next_tick(engine));
}
