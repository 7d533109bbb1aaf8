/* The fast writer and reader for a job's line in a dump. */
#include "line.h"

#include "../util/body.h"
#include "../util/fail.h"

#include <limits.h>

/* What follows the backslash for each byte of text that JSON escapes, and the reverse. */
static const char escaped[UCHAR_MAX + 1] = {
    ['"'] = '"', ['\\'] = '\\', ['\n'] = 'n', ['\r'] = 'r', ['\t'] = 't'};
static const char unescaped[UCHAR_MAX + 1] = {
    ['"'] = '"', ['\\'] = '\\', ['n'] = '\n', ['r'] = '\r', ['t'] = '\t'};

static void write_text(struct buffer *buffer, struct text body)
{
    char *to = allocated(buffer_reserve(buffer, 2 * body.length));

    for (size_t i = 0; i < body.length; i++) {
        char letter = escaped[(unsigned char)body.data[i]];
        if (letter) {
            *to++ = '\\';
            *to++ = letter;
        } else {
            *to++ = body.data[i];
        }
    }
    buffer_commit(buffer, to);
}

void line_write(struct buffer *to, const struct job *job)
{
    buffer_add_string(to, "{\"id\":");
    buffer_add_number(to, job->id);
    buffer_add_string(to, ",\"tube\":\"");
    buffer_add_string(to, job->tube);
    buffer_add_string(to, "\",\"state\":\"");
    buffer_add_string(to, state_names[job->state]);
    buffer_add_string(to, "\",\"pri\":");
    buffer_add_number(to, job->priority);
    buffer_add_string(to, ",\"delay\":");
    buffer_add_seconds(to, job->delay);
    buffer_add_string(to, ",\"ttr\":");
    buffer_add_number(to, job->ttr);
    if (body_is_text(job->body)) {
        buffer_add_string(to, ",\"body\":\"");
        write_text(to, job->body);
    } else {
        buffer_add_string(to, ",\"body-base64\":\"");
        char *room = allocated(buffer_reserve(to, body_encoded_size(job->body)));
        buffer_commit(to, body_encode(room, job->body));
    }
    buffer_add_string(to, "\"}\n");
}

/* Empty if `before` is not there, or if the number has a zero in front, which JSON forbids. */
static struct text take_digits(struct text *line, const char *before)
{
    struct text digits = text_skip(line, before) ? text_take_until(line, ',') : text_of("");
    return digits.length > 1 && digits.data[0] == '0' && digits.data[1] != '.' ? text_of("")
                                                                               : digits;
}

/* Takes all that comes before the body. */
static bool take_settings(struct text *line, struct job *job)
{
    uint64_t priority, ttr;

    if (!number_parse(take_digits(line, "{\"id\":"), INT64_MAX, &job->id) ||
        !text_skip(line, ",\"tube\":\""))
        return false;
    struct text tube = text_take_until(line, '"');
    if (!name_is_valid(tube) || !text_skip(line, "\",\"state\":\"") ||
        !state_parse(text_take_until(line, '"'), &job->state) ||
        !number_parse(take_digits(line, "\",\"pri\":"), UINT32_MAX, &priority) ||
        !number_parse_seconds(take_digits(line, ",\"delay\":"), &job->delay) ||
        !number_parse(take_digits(line, ",\"ttr\":"), UINT32_MAX, &ttr))
        return false;
    name_copy(job->tube, tube);
    job->priority = (uint32_t)priority;
    job->ttr = (uint32_t)ttr;
    return job->delay <= DURATION_MAX;
}

/* Reads the rest of a string that ends the object, and adds a NUL. */
static bool read_last_string(struct text rest, char *to, struct text *string)
{
    const char *from = rest.data, *end = from + rest.length;

    for (string->data = to; from < end && *from != '"'; from++) {
        if ((unsigned char)*from < ' ')
            return false;
        if (*from != '\\')
            *to++ = *from;
        else if (++from < end && unescaped[(unsigned char)*from])
            *to++ = unescaped[(unsigned char)*from];
        else
            return false;
    }
    *to = '\0';
    string->length = (size_t)(to - string->data);
    return text_is((struct text){from, (size_t)(end - from)}, "\"}");
}

bool line_read(struct text line, struct job *job, struct buffer *scratch)
{
    if (!take_settings(&line, job))
        return false;
    /* The first half is for the string, and the second for what its base64 stands for. */
    char *room = allocated(buffer_reserve(scratch, 2 * line.length));
    if (text_skip(&line, ",\"body\":\""))
        return read_last_string(line, room, &job->body) && body_is_text(job->body);
    return text_skip(&line, ",\"body-base64\":\"") && read_last_string(line, room, &job->body) &&
           body_decode(room + job->body.length + 1, room, &job->body);
}
