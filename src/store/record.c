#include "record.h"

#include "codec.h"

/* A status starts with one byte: the state, and which of the fields that are mostly zero follow. */
enum { STATE_MASK = 3, HAS_DELAY = 4, HAS_ARRIVED = 8, HAS_COUNTS = 16, FLAGS_END = 32 };

_Static_assert(JOB_READY == 0 && JOB_DELAYED == 1 && JOB_RESERVED == 2 && JOB_BURIED == 3,
               "states are stored by number");
_Static_assert(RECORD_TUBE_BASE + 2 * NAME_MAX_LENGTH <= RECORD_MAX, "a tube's record must fit");

char *record_write_start(char *to, uint64_t next_id, uint64_t previous_length)
{
    return put_number(put_number(put_byte(to, RECORD_START), next_id), previous_length);
}

static char *put_counts(char *to, const struct job_counts *counts)
{
    to = put_number(to, counts->reserves);
    to = put_number(to, counts->timeouts);
    to = put_number(to, counts->releases);
    to = put_number(to, counts->buries);
    to = put_number(to, counts->kicks);
    return put_number(to, counts->attempts);
}

static char *put_status(char *to, const struct job *job, nanos wall_offset)
{
    static const struct job_counts untouched;
    struct job_status status = job_status(job);
    unsigned flags = (status.delay > 0 ? HAS_DELAY : 0) |
                     (status.arrived != job->created ? HAS_ARRIVED : 0) |
                     (memcmp(&status.counts, &untouched, sizeof untouched) != 0 ? HAS_COUNTS : 0);

    to = put_number(put_byte(to, status.state | flags), status.priority);
    if (status.state == JOB_DELAYED)
        to = put_u64(to, status.deadline + wall_offset);
    if (status.state == JOB_BURIED)
        to = put_number(to, status.burial);
    if (flags & HAS_DELAY)
        to = put_number(to, status.delay);
    if (flags & HAS_ARRIVED)
        to = put_u64(to, status.arrived + wall_offset);
    return flags & HAS_COUNTS ? put_counts(to, &status.counts) : to;
}

char *record_write_job(char *to, const struct job *job, nanos wall_offset)
{
    const struct key *key = job_key(job);

    to = put_number(put_byte(to, RECORD_JOB), job->id);
    to = put_name(to, tube_name(job->tube));
    to = put_status(to, job, wall_offset);
    to = put_number(put_u64(to, job->created + wall_offset), job->ttr);
    return key ? put_number(put_name(to, key_name(key)), key->memory_span) : put_byte(to, 0);
}

char *record_write_status(char *to, const struct job *job, bool with_tube, nanos wall_offset)
{
    to = put_number(put_byte(to, RECORD_STATUS), job->id);
    to = with_tube ? put_name(to, tube_name(job->tube)) : put_byte(to, 0);
    return put_status(to, job, wall_offset);
}

char *record_write_delete(char *to, uint64_t id)
{
    return put_number(put_byte(to, RECORD_DELETE), id);
}

char *record_write_tube(char *to, const struct tube *tube, nanos wall_offset)
{
    to = put_name(put_byte(to, RECORD_TUBE), tube_name(tube));
    to = put_number(to, tube->paused_until > 0 ? tube->pause : 0);
    if (tube->paused_until > 0)
        to = put_u64(to, tube->paused_until + wall_offset);

    for (int key = 0; key < POLICY_KEY_COUNT; key++) {
        struct policy_setting setting = policy_get(tube, key);
        if (!setting.value)
            continue;
        to = put_byte(to, key);
        to = key == POLICY_DEAD_LETTER ? put_name(to, setting.tube) : put_number(to, setting.value);
    }
    return to;
}

char *record_write_key(char *to, const struct key *key, nanos now, nanos deadline,
                       nanos wall_offset)
{
    to = put_number(put_byte(to, RECORD_KEY), key->job_id);
    to = put_name(put_name(to, key_tube_name(key)), key_name(key));
    return put_number(put_u64(to, deadline + wall_offset), elapsed(now, deadline));
}

nanos record_instant(uint64_t wall, nanos wall_offset)
{
    /* The top quarter of the range is where instants from before the clock's zero wrap to. */
    nanos instant = wall - wall_offset;
    return instant == 0 || instant >= 3 * CLOCK_ORIGIN ? 1 : instant;
}

static nanos take_instant(struct decoder *from, nanos wall_offset)
{
    return record_instant(take_u64(from), wall_offset);
}

static uint32_t take_count(struct decoder *from)
{
    return (uint32_t)take_number(from, UINT32_MAX);
}

static uint64_t take_id(struct decoder *from)
{
    uint64_t id = take_number(from, RECORD_NUMBER_MAX);
    from->failed |= id == 0;
    return id;
}

static struct text take_optional_name(struct decoder *from)
{
    struct text name = take_name(from);
    from->failed |= name.length > 0 && !name_is_valid(name);
    return name;
}

static struct text take_required_name(struct decoder *from)
{
    struct text name = take_optional_name(from);
    from->failed |= name.length == 0;
    return name;
}

/* Leaves `arrived` 0 if it is the time of creation. */
static void take_status(struct decoder *from, struct job_status *status, nanos wall_offset)
{
    unsigned flags = take_byte(from);
    from->failed |= flags >= FLAGS_END;
    *status = (struct job_status){.state = flags & STATE_MASK, .priority = take_count(from)};

    if (status->state == JOB_DELAYED)
        status->deadline = take_instant(from, wall_offset);
    if (status->state == JOB_BURIED)
        status->burial = take_number(from, RECORD_NUMBER_MAX);
    if (flags & HAS_DELAY)
        status->delay = take_number(from, INT64_MAX);
    if (flags & HAS_ARRIVED)
        status->arrived = take_instant(from, wall_offset);
    if (flags & HAS_COUNTS) {
        status->counts.reserves = take_count(from);
        status->counts.timeouts = take_count(from);
        status->counts.releases = take_count(from);
        status->counts.buries = take_count(from);
        status->counts.kicks = take_count(from);
        status->counts.attempts = take_count(from);
    }
}

static void take_job(struct decoder *from, struct record *record, nanos wall_offset)
{
    record->tube = take_required_name(from);
    take_status(from, &record->status, wall_offset);
    record->created = take_instant(from, wall_offset);
    record->ttr = take_count(from);
    record->key = take_optional_name(from);
    record->key_span = record->key.length > 0 ? take_number(from, RECORD_NUMBER_MAX) : 0;
    record->body = take_bytes(from, from->rest.length);
    from->failed |= record->ttr == 0 || record->body.length > JOB_MAX_SIZE;
}

static void take_tube(struct decoder *from, struct record *record, nanos wall_offset)
{
    record->tube = take_required_name(from);
    record->pause = take_number(from, RECORD_NUMBER_MAX);
    record->paused_until = record->pause > 0 ? take_instant(from, wall_offset) : 0;
    record->dead_letter = text_of("");
    memset(record->policies, 0, sizeof record->policies);

    while (from->rest.length > 0 && !from->failed) {
        unsigned key = take_byte(from);
        if (key >= POLICY_KEY_COUNT) {
            from->failed = true;
        } else if (key == POLICY_DEAD_LETTER) {
            record->dead_letter = take_required_name(from);
            record->policies[key] = 1;
        } else {
            record->policies[key] = take_number(from, RECORD_NUMBER_MAX);
        }
    }
}

bool record_read(struct record *record, struct text bytes, nanos wall_offset)
{
    struct decoder from = {.rest = bytes};
    record->type = take_byte(&from);
    record->id = record->type == RECORD_TUBE ? 0 : take_id(&from);

    switch (record->type) {
    case RECORD_START:
        record->previous_length = take_number(&from, RECORD_NUMBER_MAX);
        break;
    case RECORD_JOB:
        take_job(&from, record, wall_offset);
        break;
    case RECORD_STATUS:
        record->tube = take_optional_name(&from);
        take_status(&from, &record->status, wall_offset);
        break;
    case RECORD_DELETE:
        break;
    case RECORD_TUBE:
        take_tube(&from, record, wall_offset);
        break;
    case RECORD_KEY:
        record->tube = take_required_name(&from);
        record->key = take_required_name(&from);
        record->key_deadline = take_instant(&from, wall_offset);
        record->key_time_left = take_number(&from, RECORD_NUMBER_MAX);
        break;
    default:
        return false;
    }
    return !from.failed && from.rest.length == 0;
}
