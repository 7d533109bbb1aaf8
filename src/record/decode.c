/* Reads records in format 2: see fields.h. */
#include "base/codec.h"
#include "fields.h"

/* A start spends much of its time here, so fields are read with a bare pointer, which the compiler
 * keeps in a register. */
struct cursor {
    const char *at, *end;
    bool failed;
};

struct field {
    struct text bytes;
    uint64_t number;     /* the same bytes, if there are no more than eight */
    struct cursor *from; /* which a bad value fails */
    nanos wall_offset;
};

/* Takes a length and that many bytes. */
static inline struct text take_text(struct cursor *from)
{
    struct decoder decoder = {.rest = {from->at, (size_t)(from->end - from->at)}};
    struct text text = take_bytes(&decoder, take_number(&decoder, UINT32_MAX));

    from->failed |= decoder.failed;
    from->at = decoder.rest.data;
    return text;
}

static inline unsigned take_tag(struct cursor *from)
{
    return from->at < from->end ? (unsigned char)*from->at++ : TAG_END;
}

static inline struct field take_field(struct cursor *from, nanos wall_offset)
{
    enum { WORD = sizeof(uint64_t) };
    struct field field = {.from = from, .wall_offset = wall_offset};

    /* Nearly every field is short, and can be read as one word. */
    if (__builtin_expect(from->end - from->at > WORD && (unsigned char)(*from->at - 1) < WORD, 1)) {
        field.bytes = (struct text){from->at + 1, (unsigned char)*from->at};
        field.number = get_u64(field.bytes.data) & UINT64_MAX >> (64 - 8 * field.bytes.length);
        from->at += 1 + field.bytes.length;
        return field;
    }
    field.bytes = take_text(from);
    for (size_t i = min(field.bytes.length, WORD); i-- > 0;)
        field.number = field.number << 8 | (unsigned char)field.bytes.data[i];
    return field;
}

static inline uint64_t number_of(struct field field, uint64_t limit)
{
    field.from->failed |= field.bytes.length > sizeof field.number || field.number > limit;
    return field.number;
}

static inline uint32_t count_of(struct field field)
{
    return (uint32_t)number_of(field, UINT32_MAX);
}

static inline nanos instant_of(struct field field)
{
    return record_instant(number_of(field, UINT64_MAX), field.wall_offset);
}

nanos record_instant(uint64_t wall, nanos wall_offset)
{
    /* The top quarter of the range is where instants from before the clock's zero wrap to. */
    nanos instant = wall - wall_offset;
    return instant == 0 || instant >= CLOCK_LIMIT ? 1 : instant;
}

/* The position of the tag among `count` that start at `first`, or -1. */
static int position_of(unsigned tag, unsigned first, unsigned count)
{
    return tag >= first && tag < first + 2 * count && tag % 2 == 0 ? (int)(tag - first) / 2 : -1;
}

/* Each of these is false if it does not know the tag. */

/* clang-format off */
static bool take_job_field(struct stored_job *job, unsigned tag, struct field field)
{
    struct job_status *status = &job->status;
    struct tag_names *tags = &job->tags;

    switch (tag) {
    case TAG_ID:                job->id = number_of(field, RECORD_NUMBER_MAX); break;
    case TAG_TUBE:              job->tube = field.bytes; break;
    case TAG_STATE:             status->state = number_of(field, JOB_STATE_COUNT - 1); break;
    case TAG_PRIORITY:          status->priority = count_of(field); break;
    case TAG_DELAY:             status->delay = number_of(field, RECORD_DURATION_MAX); break;
    case TAG_DEADLINE:          status->deadline = instant_of(field); break;
    case TAG_BURIAL:            status->burial = number_of(field, RECORD_NUMBER_MAX); break;
    case TAG_SINCE:             status->since = instant_of(field); break;
    case TAG_TTL_START:         status->ttl_start = instant_of(field); break;
    case TAG_WAITS_FOR_GROUP:   status->waits_for_group = number_of(field, 1); break;
    case TAG_RESTARTS_ATTEMPTS: status->restarts_attempts = number_of(field, 1); break;
    case TAG_FAILURE:           status->failure = number_of(field, CAUSE_LAST_FAILURE); break;
    case TAG_FAILED_AT:         status->failed_at = instant_of(field); break;
    case TAG_FAILED_BY:         status->failed_by = field.bytes; break;
    case TAG_ORIGIN:            status->origin = field.bytes; break;
    case TAG_NOTE:              job->note = field.bytes; break;
    case TAG_CREATED:           job->created = instant_of(field); break;
    case TAG_TTR:               job->ttr = count_of(field); break;
    case TAG_KEY:               job->key = field.bytes; break;
    case TAG_KEY_SPAN:          job->key_span = number_of(field, RECORD_DURATION_MAX); break;
    case TAG_CONCURRENCY_KEY:   tags->concurrency_key = field.bytes; break;
    case TAG_CONCURRENCY_LIMIT: tags->concurrency_limit = count_of(field); break;
    case TAG_GROUP:             tags->group = field.bytes; break;
    case TAG_GROUP_ID:          tags->group_id = number_of(field, RECORD_NUMBER_MAX); break;
    case TAG_AFTER:             tags->after = field.bytes; break;
    case TAG_AFTER_ID:          tags->after_id = number_of(field, RECORD_NUMBER_MAX); break;
    default: {
        int counter = position_of(tag, TAG_FIRST_COUNT, JOB_COUNTER_COUNT);
        if (counter < 0)
            return false;
        status->counts[counter] = count_of(field);
    }
    }
    return true;
}

static bool take_item_field(struct record *record, unsigned tag, struct field field)
{
    struct stored_tube *tube = &record->tube;
    struct policy_settings *settings = &record->policy.settings;
    int key = position_of(tag, TAG_FIRST_POLICY, POLICY_KEY_COUNT);

    switch (tag) {
    case TAG_KEY_DEADLINE:    record->key_deadline = instant_of(field); break;
    case TAG_KEY_TIME_LEFT:   record->key_time_left = number_of(field, RECORD_DURATION_MAX); break;
    case TAG_PAUSE:           tube->pause = number_of(field, RECORD_DURATION_MAX); break;
    case TAG_PAUSED_UNTIL:    tube->paused_until = instant_of(field); break;
    case TAG_RATE_USED_UNTIL: tube->rate_used_until = instant_of(field); break;
    case TAG_RATE_TIME_LEFT:  tube->rate_time_left = number_of(field, RECORD_DURATION_MAX); break;
    case TAG_FROM_FILE:       record->policy.from_file = count_of(field); break;
    case TAG_RATE_PERIOD:     settings->rate_period = number_of(field, RECORD_NUMBER_MAX); break;
    case TAG_FIRST_POLICY + 2 * POLICY_DEAD_LETTER:
        settings->dead_letter = field.bytes;
        settings->values[key] = 1;
        break;
    default:
        if (key < 0)
            return false;
        settings->values[key] = number_of(field, RECORD_NUMBER_MAX);
    }
    return true;
}
/* clang-format on */

enum record_type record_type_of(unsigned byte)
{
    static const enum record_type types[] = {
        [TYPE_JOB] = RECORD_JOB,   [TYPE_STATUS] = RECORD_STATUS, [TYPE_DELETE] = RECORD_DELETE,
        [TYPE_TUBE] = RECORD_TUBE, [TYPE_POLICY] = RECORD_POLICY, [TYPE_KEY] = RECORD_KEY,
    };
    return byte < sizeof types / sizeof *types ? types[byte] : RECORD_NOTHING;
}

static bool is_optional_name(struct text name)
{
    return name.length == 0 || name_is_valid(name);
}

static inline bool is_valid_status(const struct stored_job *job)
{
    const struct job_status *status = &job->status;
    bool has_deadline = status->state == JOB_DELAYED || status->state == JOB_RESERVED;

    return job->id > 0 && (!has_deadline || status->deadline > 0) &&
           (!status->waits_for_group || status->state == JOB_DELAYED) &&
           is_optional_name(status->origin) && status->failed_by.length <= JOB_MAX_ADDRESS &&
           job->note.length <= JOB_MAX_NOTE;
}

static inline bool is_valid_tag(struct text name, uint64_t number)
{
    return name.length == 0 ? number == 0 : number > 0 && name_is_valid(name);
}

static bool is_valid_job(const struct stored_job *job)
{
    const struct tag_names *tags = &job->tags;

    return job->ttr > 0 && job->created > 0 && job->body.length <= JOB_MAX_SIZE &&
           is_optional_name(job->key) &&
           is_valid_tag(tags->concurrency_key, tags->concurrency_limit) &&
           is_valid_tag(tags->group, tags->group_id) && is_valid_tag(tags->after, tags->after_id) &&
           job->status.waits_for_group == (tags->after_id > 0) &&
           (tags->after_id == 0 || tags->after_id != tags->group_id);
}

static bool is_valid_policy(const struct policy_settings *settings)
{
    const uint64_t *values = settings->values;

    return (!values[POLICY_DEAD_LETTER] || name_is_valid(settings->dead_letter)) &&
           !values[POLICY_RATE] == !settings->rate_period && values[POLICY_RATE] <= UINT32_MAX &&
           values[POLICY_WEIGHT] <= MAX_WEIGHT;
}

bool record_is_valid(const struct record *record)
{
    const struct stored_job *job = &record->job;

    switch (record->type) {
    case RECORD_JOB:
        return name_is_valid(job->tube) && is_valid_status(job) && is_valid_job(job);
    case RECORD_STATUS:
        return is_optional_name(job->tube) && is_valid_status(job);
    case RECORD_KEY:
        return job->id > 0 && name_is_valid(job->tube) && name_is_valid(job->key);
    case RECORD_TUBE:
        return name_is_valid(job->tube);
    case RECORD_POLICY:
        return (name_is_valid(job->tube) || name_is_pattern(job->tube)) &&
               is_valid_policy(&record->policy.settings);
    case RECORD_TUBE_AND_POLICY:
        return name_is_valid(job->tube) && is_valid_policy(&record->policy.settings);
    default:
        return record->type == RECORD_NOTHING || job->id > 0;
    }
}

/* In pieces: compilers clear anything this large with `rep stos`, which is slow to start. */
static void clear_job(struct stored_job *job)
{
    enum { PIECE = 64 };
    size_t at = 0;
#pragma GCC unroll 8
    for (; at + PIECE <= sizeof *job; at += PIECE)
        memset((char *)job + at, 0, PIECE);
    memset((char *)job + at, 0, sizeof *job - at);
}

enum record_verdict record_read(struct record *record, struct text *bytes, nanos wall_offset)
{
    struct cursor from = {bytes->data, bytes->data + bytes->length, false};
    unsigned type = take_tag(&from);

    record->type = record_type_of(type);
    clear_job(&record->job);
    if (record->type == RECORD_TUBE || record->type == RECORD_POLICY ||
        record->type == RECORD_KEY) {
        record->tube = (struct stored_tube){0};
        record->policy = (struct stored_policy){0};
        record->key_deadline = record->key_time_left = 0;
    }

    bool is_too_new = record->type == RECORD_NOTHING && type % 2 == 0;
    for (unsigned tag; (tag = take_tag(&from)) != TAG_END;) {
        struct field field = take_field(&from, wall_offset);
        if (record->type != RECORD_NOTHING && !take_job_field(&record->job, tag, field) &&
            !take_item_field(record, tag, field))
            is_too_new |= tag % 2 == 0;
    }
    record->job.body = take_text(&from);
    *bytes = (struct text){from.at, (size_t)(from.end - from.at)};

    if (from.failed || type == 0)
        return RECORD_IS_DAMAGED;
    if (is_too_new)
        return RECORD_IS_TOO_NEW;
    return record_is_valid(record) ? RECORD_IS_SOUND : RECORD_IS_DAMAGED;
}
