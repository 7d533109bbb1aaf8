/* The log's building blocks: little-endian words, LEB128 numbers, and names after their length. */
#pragma once

#include "base/text.h"

#include <stdint.h>

/* A writer has made sure of the room, and gets back the end of what it wrote. */

static inline char *put_byte(char *to, unsigned value)
{
    *to = (char)value;
    return to + 1;
}

static inline char *put_u32(char *to, uint32_t value)
{
    value = htole32(value);
    return mempcpy(to, &value, sizeof value);
}

static inline char *put_u64(char *to, uint64_t value)
{
    value = htole64(value);
    return mempcpy(to, &value, sizeof value);
}

static inline char *put_number(char *to, uint64_t value)
{
    for (; value >= 0x80; value >>= 7)
        to = put_byte(to, value | 0x80);
    return put_byte(to, value);
}

static inline uint32_t get_u32(const char *from)
{
    uint32_t value;
    memcpy(&value, from, sizeof value);
    return le32toh(value);
}

static inline uint64_t get_u64(const char *from)
{
    uint64_t value;
    memcpy(&value, from, sizeof value);
    return le64toh(value);
}

/* Reading past the end or out of range sets `failed`, so a reader checks once, at the end. */
struct decoder {
    struct text rest;
    bool failed;
};

static inline struct text take_bytes(struct decoder *from, size_t count)
{
    if (count > from->rest.length) {
        from->failed = true;
        count = 0;
    }
    struct text taken = {from->rest.data, count};
    from->rest = text_after(from->rest, count);
    return taken;
}

static inline unsigned take_byte(struct decoder *from)
{
    struct text bytes = take_bytes(from, 1);
    return bytes.length > 0 ? (unsigned char)bytes.data[0] : 0;
}

static inline uint64_t take_u64(struct decoder *from)
{
    struct text bytes = take_bytes(from, sizeof(uint64_t));
    return bytes.length > 0 ? get_u64(bytes.data) : 0;
}

static inline uint64_t take_number(struct decoder *from, uint64_t max)
{
    uint64_t value = 0;
    for (int shift = 0; shift < 63; shift += 7) {
        unsigned byte = take_byte(from);
        value |= (uint64_t)(byte & 0x7f) << shift;
        if (byte < 0x80) {
            from->failed |= value > max;
            return value;
        }
    }
    from->failed = true;
    return 0;
}

static inline struct text take_name(struct decoder *from)
{
    return take_bytes(from, take_byte(from));
}
