/* Writes records in format 2: see fields.h. */
#include "base/codec.h"
#include "fields.h"

/* The most that each takes without its texts. A number's field takes 10 bytes at most. */
enum {
    UNTOUCHED_JOB_BASE = 80,
    JOB_BASE = 224,
    STATUS_BASE = 160,
    KEY_BASE = 48,
    TUBE_BASE = 56,
    POLICY_BASE = 32 + 10 * POLICY_KEY_COUNT,
};

_Static_assert(STATUS_BASE + 2 * NAME_MAX_LENGTH + JOB_MAX_ADDRESS <= RECORD_MAX &&
                   POLICY_BASE + 2 * NAME_MAX_LENGTH + 1 <= RECORD_MAX,
               "small records must fit");

/* Writes all eight bytes, and keeps those that are needed. */
static inline char *put_number_field(char *to, unsigned tag, uint64_t value)
{
    if (value == 0)
        return to;
    unsigned length = 8 - (unsigned)__builtin_clzll(value) / 8;
    put_u64(put_byte(put_byte(to, tag), length), value);
    return to + 2 + length;
}

/* An instant of 0 stands for none. */
static inline char *put_instant_field(char *to, enum tag tag, nanos instant, nanos wall_offset)
{
    return instant > 0 ? put_number_field(to, tag, instant + wall_offset) : to;
}

static inline char *put_bytes_field(char *to, unsigned tag, struct text text)
{
    return mempcpy(put_number(put_byte(to, tag), text.length), text.data, text.length);
}

static inline char *put_text_field(char *to, unsigned tag, struct text text)
{
    return text.length > 0 ? put_bytes_field(to, tag, text) : to;
}

static inline char *put_end(char *to, uint32_t body_size)
{
    return put_number(put_byte(to, TAG_END), body_size);
}

static char *put_history(char *to, const struct job_status *status, nanos wall_offset)
{
    to = put_number_field(to, TAG_BURIAL, status->burial);
    to = put_instant_field(to, TAG_SINCE, status->since, wall_offset);
    to = put_instant_field(to, TAG_TTL_START, status->ttl_start, wall_offset);
    to = put_number_field(to, TAG_WAITS_FOR_GROUP, status->waits_for_group);
    to = put_number_field(to, TAG_RESTARTS_ATTEMPTS, status->restarts_attempts);
    to = put_number_field(to, TAG_FAILURE, status->failure);
    to = put_instant_field(to, TAG_FAILED_AT, status->failed_at, wall_offset);
    to = put_text_field(to, TAG_FAILED_BY, status->failed_by);
    to = put_text_field(to, TAG_ORIGIN, status->origin);
    for (int counter = 0; counter < JOB_COUNTER_COUNT; counter++)
        to = put_number_field(to, TAG_FIRST_COUNT + 2 * counter, status->counts[counter]);
    return to;
}

static inline char *put_state(char *to, enum job_state state, nanos deadline, nanos wall_offset)
{
    to = put_number_field(to, TAG_STATE, state);
    return put_instant_field(to, TAG_DEADLINE, deadline, wall_offset);
}

static char *put_status(char *to, enum stored_type type, const struct job *job, nanos wall_offset)
{
    to = put_number_field(put_byte(to, type), TAG_ID, job->id);
    to = put_bytes_field(to, TAG_TUBE, tube_name(job->tube));
    to = put_number_field(to, TAG_PRIORITY, job->priority);
    to = put_number_field(to, TAG_DELAY, job_delay(job));
    if (!job->has_history)
        return put_state(to, job->state, job_deadline(job), wall_offset);

    struct job_status status = job_status(job);
    return put_history(put_state(to, status.state, status.deadline, wall_offset), &status,
                       wall_offset);
}

static char *put_extras(char *to, const struct job *job)
{
    const struct key *key = job_key(job);
    struct tag_names tags = job_tag_names(job);

    to = put_text_field(to, TAG_NOTE, job_note(job));
    if (key)
        to = put_number_field(put_bytes_field(to, TAG_KEY, key_name(key)), TAG_KEY_SPAN, key->span);
    to = put_text_field(to, TAG_CONCURRENCY_KEY, tags.concurrency_key);
    to = put_number_field(to, TAG_CONCURRENCY_LIMIT, tags.concurrency_limit);
    to = put_number_field(put_text_field(to, TAG_GROUP, tags.group), TAG_GROUP_ID, tags.group_id);
    return put_number_field(put_text_field(to, TAG_AFTER, tags.after), TAG_AFTER_ID, tags.after_id);
}

uint64_t record_job_bound(const struct job *job)
{
    return (job->has_history ? JOB_BASE : UNTOUCHED_JOB_BASE) + job_text_size(job);
}

char *record_write_job(char *to, const struct job *job, nanos wall_offset)
{
    to = put_status(to, TYPE_JOB, job, wall_offset);
    to = put_instant_field(to, TAG_CREATED, job->created, wall_offset);
    to = put_number_field(to, TAG_TTR, job->ttr);
    return put_end(job_extras(job) ? put_extras(to, job) : to, job->size);
}

size_t record_change_bound(const struct job *job, struct job_change change)
{
    return STATUS_BASE + job->tube->name_length + job_origin(job).length +
           (job->has_history ? symbol_text(job->history->failed_by).length : 0) +
           (change.with_note ? job_note(job).length : 0);
}

char *record_write_change(char *to, const struct job *job, struct job_change change,
                          nanos wall_offset)
{
    to = put_status(to, TYPE_STATUS, job, wall_offset);
    return put_end(change.with_note ? put_bytes_field(to, TAG_NOTE, job_note(job)) : to, 0);
}

size_t record_deletion_bound(const struct job *job)
{
    const struct key *key = job_key(job);
    return RECORD_DELETE_MAX +
           (key && key->span > 0 ? KEY_BASE + NAME_MAX_LENGTH + key->name_length : 0);
}

char *record_write_delete(char *to, uint64_t id)
{
    return put_end(put_number_field(put_byte(to, TYPE_DELETE), TAG_ID, id), 0);
}

static char *put_tube(char *to, const struct tube *tube, nanos now, nanos wall_offset)
{
    to = put_bytes_field(put_byte(to, TYPE_TUBE), TAG_TUBE, tube_name(tube));
    to = put_number_field(to, TAG_PAUSE, tube->pause);
    to = put_instant_field(to, TAG_PAUSED_UNTIL, tube->paused_until, wall_offset);
    to = put_instant_field(to, TAG_RATE_USED_UNTIL, tube->rate_used_until, wall_offset);
    return put_number_field(to, TAG_RATE_TIME_LEFT, elapsed(now, tube->rate_used_until));
}

static char *put_policy(char *to, const struct policy_rule *rule)
{
    const struct policy_settings *settings = &rule->settings;

    to = put_bytes_field(put_byte(to, TYPE_POLICY), TAG_TUBE, policy_rule_name(rule));
    to = put_number_field(to, TAG_FROM_FILE, rule->from_file);
    to = put_number_field(to, TAG_RATE_PERIOD, settings->rate_period);
    for (int key = 0; key < POLICY_KEY_COUNT; key++) {
        unsigned tag = TAG_FIRST_POLICY + 2 * key;
        to = key == POLICY_DEAD_LETTER ? put_text_field(to, tag, settings->dead_letter)
                                       : put_number_field(to, tag, settings->values[key]);
    }
    return to;
}

static char *put_key(char *to, const struct engine *engine, const struct key *key,
                     nanos wall_offset)
{
    nanos deadline = key_deadline(engine, key);

    to = put_number_field(put_byte(to, TYPE_KEY), TAG_ID, key->job_id);
    to = put_bytes_field(put_bytes_field(to, TAG_TUBE, key_tube_name(key)), TAG_KEY, key_name(key));
    to = put_instant_field(to, TAG_KEY_DEADLINE, deadline, wall_offset);
    return put_number_field(to, TAG_KEY_TIME_LEFT, elapsed(engine->now, deadline));
}

size_t record_item_bound(const struct journal_item *item)
{
    if (item->kind == ITEM_TUBE)
        return TUBE_BASE + container_of(item, struct tube, item)->name_length;
    if (item->kind == ITEM_KEY) {
        const struct key *key = container_of(item, struct key, item);
        return KEY_BASE + key->name_length + key->tube_length;
    }
    const struct policy_rule *rule = container_of(item, struct policy_rule, item);
    return POLICY_BASE + rule->name_length + rule->settings.dead_letter.length;
}

char *record_write_item(char *to, const struct engine *engine, const struct journal_item *item,
                        nanos wall_offset)
{
    if (item->kind == ITEM_TUBE)
        to = put_tube(to, container_of(item, struct tube, item), engine->now, wall_offset);
    else if (item->kind == ITEM_KEY)
        to = put_key(to, engine, container_of(item, struct key, item), wall_offset);
    else
        to = put_policy(to, container_of(item, struct policy_rule, item));
    return put_end(to, 0);
}
