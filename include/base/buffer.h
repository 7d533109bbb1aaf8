/* Bytes that are added at the back and consumed from the front.
 *
 * Once an append finds no memory, `failed` stays set and the contents are incomplete, so a writer
 * checks once, at the end. */
#pragma once

#include "base/memory.h"
#include "base/number.h"
#include "base/text.h"

struct buffer {
    struct memory *memory;
    char *data;
    size_t start, end, capacity;
    bool failed;
};

static inline struct buffer buffer_new(struct memory *memory)
{
    return (struct buffer){.memory = memory};
}

/* Leaves the buffer as new. */
void buffer_free(struct buffer *buffer);

static inline size_t buffer_length(const struct buffer *buffer)
{
    return buffer->end - buffer->start;
}

/* Valid until the next append. */
static inline struct text buffer_text(const struct buffer *buffer)
{
    return (struct text){buffer->data ? buffer->data + buffer->start : "", buffer_length(buffer)};
}

static inline void buffer_consume(struct buffer *buffer, size_t count)
{
    buffer->start += count;
}

bool buffer_grow(struct buffer *buffer, size_t room);

/* A place to write up to `room` bytes, or NULL. buffer_commit then takes the end of them. */
static inline char *buffer_reserve(struct buffer *buffer, size_t room)
{
    if (buffer->capacity - buffer->end <= room && !buffer_grow(buffer, room))
        return NULL;
    return buffer->data + buffer->end;
}

static inline void buffer_commit(struct buffer *buffer, const char *end)
{
    buffer->end = (size_t)(end - buffer->data);
}

static inline void buffer_add(struct buffer *buffer, const void *bytes, size_t count)
{
    char *to = buffer_reserve(buffer, count);
    if (to)
        buffer_commit(buffer, mempcpy(to, bytes, count));
}

static inline void buffer_add_text(struct buffer *buffer, struct text text)
{
    buffer_add(buffer, text.data, text.length);
}

static inline void buffer_add_string(struct buffer *buffer, const char *string)
{
    buffer_add(buffer, string, strlen(string));
}

static inline void buffer_add_number(struct buffer *buffer, uint64_t value)
{
    char *to = buffer_reserve(buffer, NUMBER_MAX_LENGTH);
    if (to)
        buffer_commit(buffer, number_write(to, value));
}

void buffer_add_seconds(struct buffer *buffer, nanos duration);

/* Puts `text` after the first `offset` unconsumed bytes. */
void buffer_insert(struct buffer *buffer, size_t offset, struct text text);

__attribute__((format(printf, 2, 3))) void buffer_printf(struct buffer *buffer, const char *format,
                                                         ...);
