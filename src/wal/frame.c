#include "frame.h"

#include "base/minmax.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

enum { SUM_AT = 4, GUARD_AT = 8, SEGMENT_HEADER_TYPE = 1 };

static uint32_t guard_of(const char *header, uint64_t salt, uint64_t offset)
{
    char guarded[GUARD_AT + sizeof offset];
    put_u64(mempcpy(guarded, header, GUARD_AT), offset);
    return (uint32_t)XXH3_64bits_withSeed(guarded, sizeof guarded, salt);
}

static uint32_t sum_of_two(struct text first, struct text second)
{
    XXH3_state_t state;
    XXH3_INITSTATE(&state);
    XXH3_64bits_reset(&state);
    XXH3_64bits_update(&state, first.data, first.length);
    XXH3_64bits_update(&state, second.data, second.length);
    return (uint32_t)XXH3_64bits_digest(&state);
}

void frame_seal(char *header, struct text rest, uint64_t salt, uint64_t offset)
{
    struct text first = {header + FRAME_HEADER, frame_length(header) - rest.length};
    put_u32(header + SUM_AT, rest.length > 0 ? sum_of_two(first, rest)
                                             : (uint32_t)XXH3_64bits(first.data, first.length));
    put_u32(header + GUARD_AT, guard_of(header, salt, offset));
}

static bool header_is_intact(const char *header, uint64_t salt, uint64_t offset)
{
    return frame_length(header) > 0 && get_u32(header + GUARD_AT) == guard_of(header, salt, offset);
}

static bool payload_is_intact(const char *header)
{
    return get_u32(header + SUM_AT) ==
           (uint32_t)XXH3_64bits(header + FRAME_HEADER, frame_length(header));
}

bool frame_is_intact(const char *header, size_t size, uint64_t salt, uint64_t offset)
{
    return header_is_intact(header, salt, offset) && frame_length(header) <= size - FRAME_HEADER &&
           payload_is_intact(header);
}

const char *frame_read(struct reader *reader, uint64_t salt, uint64_t offset)
{
    const char *header = reader_at(reader, offset, FRAME_HEADER);
    if (!header || !header_is_intact(header, salt, offset))
        return NULL;
    header = reader_at(reader, offset, FRAME_HEADER + (uint64_t)frame_length(header));
    return header && payload_is_intact(header) ? header : NULL;
}

uint64_t frame_find(struct reader *reader, uint64_t salt, uint64_t *offset)
{
    /* Saves most of the hashing, and still finds the last frame of a file that was cut short. */
    uint64_t longest = max(reader->size, 128 * 1024);
    const char *header;

    for (uint64_t at = *offset; (header = reader_at(reader, at, FRAME_HEADER)); at++) {
        if (get_u64(header) == 0) {
            at += sizeof(uint64_t) - sizeof(uint32_t); /* the next four lengths are 0 too */
        } else if (frame_length(header) <= longest && header_is_intact(header, salt, at)) {
            *offset = at;
            return FRAME_HEADER + frame_length(header);
        }
    }
    return 0;
}

char *segment_header_write(char *to, struct segment_header header)
{
    char *payload = to + FRAME_HEADER, *end = put_byte(payload, SEGMENT_HEADER_TYPE);
    end = put_number(put_number(end, header.next_id), header.previous_length);
    put_u32(to, (uint32_t)(end - payload));
    return end;
}

uint64_t segment_header_read(struct reader *reader, uint64_t salt, struct segment_header *header)
{
    const char *frame = frame_read(reader, salt, 0);
    if (!frame || frame_flags(frame))
        return 0;
    struct decoder from = {.rest = {frame + FRAME_HEADER, frame_length(frame)}};
    bool is_header = take_byte(&from) == SEGMENT_HEADER_TYPE;
    header->next_id = take_number(&from, INT64_MAX);
    header->previous_length = take_number(&from, INT64_MAX);
    return is_header && !from.failed ? FRAME_HEADER + frame_length(frame) : 0;
}
