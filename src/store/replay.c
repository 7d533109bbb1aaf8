#include "replay.h"

/* The wall clock may have been set back since. */
static void make_plausible(struct job_status *status, nanos created, nanos now)
{
    status->arrived = status->arrived > 0 ? earliest(status->arrived, now) : created;
    status->deadline = earliest(status->deadline, now + status->delay);
}

static void delete_job(struct replay *replay, uint64_t id)
{
    struct job *job = engine_find_job(replay->engine, id);
    if (job) {
        ledger_remove_job(replay->ledger, job);
        restore_deletion(replay->engine, job);
    }
}

static bool replay_job(struct replay *replay, struct record *record)
{
    struct engine *engine = replay->engine;
    struct job *job = job_new(engine, (uint32_t)record->body.length);
    if (!job)
        return false;
    job->id = record->id;
    job->created = earliest(record->created, engine->now);
    job->ttr = record->ttr;
    memcpy(job->body, record->body.data, record->body.length);
    if (record->key.length > 0 &&
        !key_attach(engine, job, record->tube, record->key, record->key_span)) {
        job_free(engine, job);
        return false;
    }

    if (record->id < replay->next_id)
        delete_job(replay, record->id);
    make_plausible(&record->status, job->created, engine->now);
    if (!restore_job(engine, job, record->tube, &record->status))
        return false;
    ledger_add_job(replay->ledger, job);
    return true;
}

static bool replay_status(struct replay *replay, struct record *record)
{
    struct job *job = engine_find_job(replay->engine, record->id);
    if (!job)
        return true;

    size_t old_name_length = job->tube->name_length;
    struct text tube = record->tube.length > 0 ? record->tube : tube_name(job->tube);
    make_plausible(&record->status, job->created, replay->engine->now);
    if (!restore_status(replay->engine, job, tube, &record->status))
        return false;
    ledger_move_job(replay->ledger, job, old_name_length);
    return true;
}

static bool replay_tube(struct replay *replay, const struct record *record)
{
    struct engine *engine = replay->engine;
    struct tube *tube = tube_acquire(engine, record->tube);
    if (!tube)
        return false;

    nanos until = earliest(record->paused_until, engine->now + record->pause);
    bool restored = restore_pause(engine, record->tube, record->pause, until);
    for (int key = 0; key < POLICY_KEY_COUNT && restored; key++) {
        struct policy_setting setting = {key, record->policies[key], record->dead_letter};
        if (setting.value || policy_get(tube, key).value)
            restored = restore_policy(engine, record->tube, setting);
    }

    if (tube->paused_until > 0 || policy_is_set(tube))
        ledger_add_tube(replay->ledger, tube);
    else
        ledger_remove_tube(replay->ledger, tube);
    tube_release(engine, tube);
    return restored;
}

/* Hears of the key that a restored one displaces. */
struct key_listener {
    struct journal journal;
    struct ledger *ledger;
};

static void key_remembered(struct journal *journal, struct key *key)
{
    ledger_add_key(container_of(journal, struct key_listener, journal)->ledger, key);
}

static void key_forgotten(struct journal *journal, struct key *key)
{
    ledger_remove_key(container_of(journal, struct key_listener, journal)->ledger, key);
}

/* Even a key whose time is up is restored, since it displaces an older one that might live on. */
static bool replay_key(struct replay *replay, const struct record *record)
{
    struct key_listener listener = {
        .journal = {.key_remembered = key_remembered, .key_forgotten = key_forgotten},
        .ledger = replay->ledger,
    };
    nanos deadline = earliest(record->key_deadline, replay->engine->now + record->key_time_left);
    delete_job(replay, record->id);
    replay->engine->journal = &listener.journal;
    bool restored = restore_key(replay->engine, record->tube, record->key, record->id, deadline);
    replay->engine->journal = NULL;
    return restored;
}

static bool apply(struct replay *replay, struct record *record)
{
    switch (record->type) {
    case RECORD_JOB:
        return replay_job(replay, record);
    case RECORD_STATUS:
        return replay_status(replay, record);
    case RECORD_DELETE:
        delete_job(replay, record->id);
        return true;
    case RECORD_TUBE:
        return replay_tube(replay, record);
    case RECORD_KEY:
        return replay_key(replay, record);
    default:
        return true;
    }
}

bool replay_record(struct replay *replay, struct record *record)
{
    bool applied = apply(replay, record);
    replay->next_id = max(replay->next_id, record->id + (record->type != RECORD_START));
    return applied;
}
