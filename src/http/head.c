/* Writes and reads the head of a relayed request or response: see relayed.h. */
#include "base/codec.h"
#include "relayed.h"

enum { LENGTH_SIZE = sizeof(uint32_t), MAX_HEAD_SIZE = 1024 * 1024 };

void head_add(struct buffer *head, struct text text)
{
    char length[LENGTH_SIZE];

    put_u32(length, (uint32_t)text.length);
    buffer_add(head, length, sizeof length);
    buffer_add_text(head, text);
}

void head_add_number(struct buffer *head, uint64_t number)
{
    char digits[NUMBER_MAX_LENGTH];
    head_add(head, (struct text){digits, (size_t)(number_write(digits, number) - digits)});
}

void head_finish(struct buffer *head)
{
    char length[LENGTH_SIZE];

    put_u32(length, (uint32_t)buffer_length(head));
    buffer_insert(head, 0, (struct text){length, sizeof length});
}

/* True once the buffer has `size` bytes. */
static bool fill_to(struct buffer *head, struct stream *stream, size_t size)
{
    struct text input = buffer_text(&stream->input);

    input.length = min(input.length, saturating_sub(size, buffer_length(head)));
    buffer_add_text(head, input);
    stream_consume(stream, input.length);
    return buffer_length(head) >= size;
}

bool head_receive(struct buffer *head, struct stream *stream)
{
    if (!fill_to(head, stream, LENGTH_SIZE))
        return false;
    size_t length = get_u32(buffer_text(head).data);
    head->failed |= length > MAX_HEAD_SIZE;
    if (head->failed || !fill_to(head, stream, LENGTH_SIZE + length))
        return false;
    buffer_consume(head, LENGTH_SIZE);
    return true;
}

struct text head_take(struct text *texts)
{
    if (texts->length < LENGTH_SIZE || get_u32(texts->data) > texts->length - LENGTH_SIZE)
        return (struct text){0};
    struct text text = {texts->data + LENGTH_SIZE, get_u32(texts->data)};
    *texts = text_after(*texts, LENGTH_SIZE + text.length);
    return text;
}
