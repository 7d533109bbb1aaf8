#include "frame.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

enum { SUM_AT = 4, GUARD_AT = 8 };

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

bool frame_header_is_intact(const char *header, uint64_t salt, uint64_t offset)
{
    return frame_length(header) > 0 && get_u32(header + GUARD_AT) == guard_of(header, salt, offset);
}

bool frame_record_is_intact(const char *header)
{
    return get_u32(header + SUM_AT) ==
           (uint32_t)XXH3_64bits(header + FRAME_HEADER, frame_length(header));
}
