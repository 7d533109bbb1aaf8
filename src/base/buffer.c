#include "base/buffer.h"

#include <stdarg.h>
#include <stdio.h>

enum { FIRST_CAPACITY = 1024, QUICK_GROWTH_UNTIL = 64 * 1024 };

void buffer_free(struct buffer *buffer)
{
    memory_free(buffer->memory, buffer->data, buffer->capacity);
    buffer->memory->buffered -= buffer->capacity;
    *buffer = buffer_new(buffer->memory);
}

bool buffer_grow(struct buffer *buffer, size_t room)
{
    size_t length = buffer_length(buffer);

    /* Only once as much has been consumed as is left, so that copying stays linear. */
    if (buffer->start > 0 && buffer->start >= length) {
        memcpy(buffer->data, buffer->data + buffer->start, length);
        buffer->start = 0;
        buffer->end = length;
    }

    size_t capacity = buffer->capacity ? buffer->capacity : FIRST_CAPACITY;
    while (capacity - buffer->end <= room)
        capacity *= capacity < QUICK_GROWTH_UNTIL ? 4 : 2;
    if (capacity == buffer->capacity)
        return true;

    char *data = memory_resize(buffer->memory, buffer->data, buffer->capacity, capacity);
    if (!data) {
        buffer->failed = true;
        return false;
    }
    buffer->memory->buffered += capacity - buffer->capacity;
    buffer->data = data;
    buffer->capacity = capacity;
    return true;
}

void buffer_add_seconds(struct buffer *buffer, nanos duration)
{
    char *to = buffer_reserve(buffer, NUMBER_MAX_LENGTH);
    if (to)
        buffer_commit(buffer, number_write_seconds(to, duration));
}

void buffer_insert(struct buffer *buffer, size_t offset, struct text text)
{
    if (!buffer_reserve(buffer, text.length))
        return;
    char *at = buffer->data + buffer->start + offset;
    memmove(at + text.length, at, buffer_length(buffer) - offset);
    memcpy(at, text.data, text.length);
    buffer->end += text.length;
}

void buffer_printf(struct buffer *buffer, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    int length = vsnprintf(NULL, 0, format, arguments);
    va_end(arguments);

    char *to = buffer_reserve(buffer, (size_t)length + 1);
    if (!to)
        return;
    va_start(arguments, format);
    buffer_commit(buffer, to + vsnprintf(to, (size_t)length + 1, format, arguments));
    va_end(arguments);
}
