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

static void write_key(struct buffer *to, struct text key, const char *ending)
{
    buffer_add_string(to, ",\"");
    buffer_add_text(to, key);
    buffer_add_string(to, ending);
}

static void write_bytes(struct buffer *to, struct text key, struct text bytes)
{
    if (body_is_text(bytes)) {
        write_key(to, key, "\":\"");
        write_text(to, bytes);
    } else {
        write_key(to, key, "-base64\":\"");
        char *room = allocated(buffer_reserve(to, body_encoded_size(bytes)));
        buffer_commit(to, body_encode(room, bytes));
    }
    buffer_add_string(to, "\"");
}

static void write_detail(struct buffer *to, const struct job *job, enum detail detail)
{
    const struct detail_spec *spec = &detail_specs[detail];

    if (spec->type == TYPE_COUNT) {
        write_key(to, spec->name, "\":");
        buffer_add_number(to, job->details[detail].number);
    } else if (spec->type == TYPE_SECONDS) {
        write_key(to, spec->name, "\":");
        buffer_add_seconds(to, job->details[detail].number);
    } else {
        write_bytes(to, spec->name, job->details[detail].text);
    }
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
    for (enum detail detail = 0; job->has >> detail; detail++) {
        if (job_has(job, detail))
            write_detail(to, job, detail);
    }
    write_bytes(to, text_of("body"), job->body);
    buffer_add_string(to, "}\n");
}

/* Empty if `before` is not there, or if the number has a zero in front, which JSON forbids. */
static struct text take_digits(struct text *line, const char *before)
{
    struct text digits = text_skip(line, before) ? text_take_until(line, ',') : text_of("");
    return digits.length > 1 && digits.data[0] == '0' && digits.data[1] != '.' ? text_of("")
                                                                               : digits;
}

/* Takes the fields that every job has before its body. */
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

/* Takes the rest of a string, with its closing quote, and writes it to `room` with a NUL added. */
static bool take_string(struct text *line, char **room, struct text *string)
{
    const char *from = line->data, *end = from + line->length;
    char *to = *room;

    for (; from < end && *from != '"'; from++) {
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
    *string = (struct text){*room, (size_t)(to - *room)};
    *room = to + 1;
    *line = (struct text){from, (size_t)(end - from)};
    return text_skip(line, "\"");
}

/* Takes what write_bytes wrote after the name of the key. */
static bool take_bytes(struct text *line, char **room, struct text *bytes)
{
    if (text_skip(line, "\":\""))
        return take_string(line, room, bytes) && body_is_text(*bytes);
    if (!text_skip(line, "-base64\":\"") || !take_string(line, room, bytes) ||
        !body_decode(*room, bytes->data, bytes))
        return false;
    *room += bytes->length;
    return true;
}

/* Takes the detail if it is next in the line. False if it is there but malformed. */
static bool take_detail(struct text *line, char **room, struct job *job, enum detail detail)
{
    const struct detail_spec *spec = &detail_specs[detail];
    struct text rest = *line, text;
    uint64_t number;

    if (!text_skip(&rest, ",\"") || !text_starts_with(rest, spec->name))
        return true;
    *line = text_after(rest, spec->name.length);
    if (spec->type == TYPE_BYTES) {
        if (!take_bytes(line, room, &text) || text.length > NOTE_MAX)
            return false;
    } else if (spec->type == TYPE_NAME || spec->type == TYPE_WORD) {
        if (!text_skip(line, "\":\"") || !take_string(line, room, &text) ||
            !detail_accepts(detail, text))
            return false;
    } else {
        text = take_digits(line, "\":");
        if (spec->type == TYPE_COUNT
                ? !number_parse(text, UINT32_MAX, &number)
                : !number_parse_seconds(text, &number) || number > DURATION_MAX)
            return false;
        job_set_number(job, detail, number);
        return true;
    }
    job_set_text(job, detail, text);
    return true;
}

bool line_read(struct text line, struct job *job, struct buffer *scratch)
{
    if (!take_settings(&line, job))
        return false;
    /* Enough for every string, and for what its base64 stands for. */
    char *room = allocated(buffer_reserve(scratch, 2 * line.length));
    job->has = 0;
    for (enum detail detail = 0; !text_skip(&line, ",\"body"); detail++) {
        if (detail == DETAIL_COUNT || !take_detail(&line, &room, job, detail))
            return false;
    }
    return take_bytes(&line, &room, &job->body) && text_is(line, "}");
}
