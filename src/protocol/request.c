#include "request.h"

#include "base/number.h"
#include "engine/client.h"

#include <ctype.h>
#include <strings.h>

static struct text truncated(struct text text, size_t limit)
{
    return (struct text){text.data, min(text.length, limit)};
}

static void skip_spaces(struct text *text)
{
    while (text->length > 0 && text->data[0] == ' ')
        *text = text_after(*text, 1);
}

static bool parse_state(struct text text, uint64_t *state)
{
    for (*state = 0; *state < JOB_STATE_COUNT; ++*state) {
        if (text_equals(text, job_state_name(*state)))
            return true;
    }
    return false;
}

struct text request_take_word(struct text *tail)
{
    skip_spaces(tail);
    return text_take_until(tail, ' ');
}

/* A number as scripts print it, in the two places where beanstalkd takes any: with a sign, or with
 * a long fraction. Gives its whole part, or UINT64_MAX if that is negative. */
static bool parse_loose_number(struct text text, uint64_t *whole)
{
    bool is_negative = text_starts_with(text, text_of("-"));

    text = text_after(text, is_negative || text_starts_with(text, text_of("+")));
    if (!number_parse(text_take_until(&text, '.'), UINT64_MAX, whole))
        return false;
    if (is_negative && *whole > 0)
        *whole = UINT64_MAX;
    for (size_t i = 1; i < text.length; i++) {
        if (!isdigit((unsigned char)text.data[i]))
            return false;
    }
    return true;
}

/* An empty one is 0, as in beanstalkd: that is how PHP prints null. */
static bool parse_timeout(struct text text, nanos *timeout)
{
    uint64_t seconds = 0;

    if (number_parse_seconds(text, timeout))
        return true;
    if (text.length > 0 && !parse_loose_number(text, &seconds))
        return false;
    *timeout = seconds > UINT32_MAX ? NEVER : seconds * SECOND;
    return true;
}

static bool is_printable(struct text text)
{
    for (size_t i = 0; i < text.length; i++) {
        if (iscntrl((unsigned char)text.data[i]))
            return false;
    }
    return text.length > 0;
}

/* Nearly every argument is a small whole number, which this reads in one pass. False, taking
 * nothing, for anything else. The line's CR ends the digits at the latest. */
static inline bool take_plain_number(enum argument_type type, struct text *rest, uint64_t *number)
{
    enum { MAX_DIGITS = 18 };
    const char *end = rest->data;
    uint64_t value = 0;

    for (unsigned digit; (digit = (unsigned char)*end - (unsigned)'0') <= 9; end++)
        value = value * 10 + digit;
    size_t length = (size_t)(end - rest->data);
    if (length == 0 || length > MAX_DIGITS || (*end != ' ' && length != rest->length) ||
        (type != ARGUMENT_U64 && value > UINT32_MAX))
        return false;
    *number = type == ARGUMENT_SECONDS || type == ARGUMENT_TIMEOUT ? value * SECOND : value;
    *rest = text_after(*rest, length);
    return true;
}

/* `rest` starts just after the space before the argument. */
static bool parse_argument(enum argument_type type, struct text *rest, struct request *request)
{
    struct argument *argument = &request->arguments[request->count];
    const struct command *command = request->command;

    if (type != ARGUMENT_TUBE || command->flags & COMMAND_PADDED)
        skip_spaces(rest); /* beanstalkd lets numbers be padded, but not names */
    struct text text = argument->text = text_take_until(rest, type == ARGUMENT_TAIL ? '\n' : ' ');

    switch (type) {
    case ARGUMENT_U32:
    case ARGUMENT_BODY_SIZE:
        return number_parse(text, UINT32_MAX, &argument->number);
    case ARGUMENT_U64:
        return number_parse(text, UINT64_MAX, &argument->number);
    case ARGUMENT_BOUND:
        return parse_loose_number(text, &argument->number);
    case ARGUMENT_PAGE_SIZE:
        return number_parse(text, COMMAND_MAX_PAGE, &argument->number) && argument->number > 0;
    case ARGUMENT_SECONDS:
        return number_parse_seconds(text, &argument->number);
    case ARGUMENT_TIMEOUT:
        return parse_timeout(text, &argument->number);
    case ARGUMENT_TUBE:
        return name_is_valid(text);
    case ARGUMENT_TUBES:
        return name_is_valid(text) || name_is_pattern(text);
    case ARGUMENT_WEIGHT:
        return number_parse(text, MAX_WEIGHT, &argument->number) && argument->number > 0;
    case ARGUMENT_STATE:
        return parse_state(text, &argument->number);
    case ARGUMENT_WORD:
        return is_printable(text);
    case ARGUMENT_TAIL:
        request->tail = text;
        return is_printable(text) && (!command->accepts_tail || command->accepts_tail(text));
    default:
        return false;
    }
}

static bool parse_arguments(struct text rest, struct request *request)
{
    const struct command *command = request->command;

    request->tail = (struct text){"", 0};
    for (request->count = 0; request->count < COMMAND_MAX_ARGUMENTS; request->count++) {
        const struct parameter *parameter = &command->parameters[request->count];
        if (parameter->type == ARGUMENT_NONE)
            break;
        if (rest.length == 0)
            return parameter->is_optional;
        rest = text_after(rest, 1);
        uint64_t *number = &request->arguments[request->count].number;
        if (!(parameter->type <= ARGUMENT_LAST_NUMBER &&
              take_plain_number(parameter->type, &rest, number)) &&
            !parse_argument(parameter->type, &rest, request))
            return false;
        if (parameter->type == ARGUMENT_BODY_SIZE)
            request->body.length = *number;
    }
    if (rest.length > 0 && command->flags & COMMAND_PADDED)
        skip_spaces(&rest);
    return rest.length == 0;
}

/* A standard command gets a longer line only for a tail, which is an addition. */
static bool fits(const struct request *request)
{
    return request->line.length <= COMMAND_MAX_STANDARD_LINE ||
           (request->line.length <= command_max_line(request->command) &&
            (!command_is_standard(request->command) || request->tail.length > 0));
}

/* Up to the first NUL, CR or LF. */
static struct text clean_start(struct text input)
{
    size_t length = 0;
    while (length < input.length && input.data[length] != '\0' && input.data[length] != '\r' &&
           input.data[length] != '\n')
        length++;
    return (struct text){input.data, length};
}

static bool starts_http(struct text line)
{
    line = truncated(line, COMMAND_MAX_STANDARD_LINE - 1);
    if (line.length >= 5 && strncasecmp(line.data, "host:", 5) == 0)
        return true;

    struct text method = text_take_until(&line, ' ');
    for (size_t i = 0; i < method.length; i++) {
        if (!isupper((unsigned char)method.data[i]))
            return false;
    }
    return method.length >= 3 &&
           (text_starts_with(line, text_of(" /")) || memmem(line.data, line.length, " HTTP/", 6));
}

/* Says what is wrong with a line that is no request. The verdict is the same however much of the
 * line has arrived, once there is one. */
static enum line_kind diagnose(struct text input, struct request *request)
{
    struct text line = clean_start(input), words = line;
    struct text ending = truncated(text_after(input, line.length), 2);
    const struct command *command = request->command = command_find(text_take_until(&words, ' '));

    if (input.data[0] == '\n')
        return LINE_BLANK;
    bool is_sound =
        text_starts_with(text_of("\r\n"), ending) && line.length + 2 <= command_max_line(command);
    if (is_sound && ending.length < 2)
        return LINE_INCOMPLETE;
    if (starts_http(line))
        return LINE_HTTP;
    return is_sound && !command ? LINE_UNKNOWN : LINE_MALFORMED;
}

enum line_kind request_parse(struct text input, struct request *request)
{
    input = truncated(input, COMMAND_MAX_LONG_LINE);
    const char *newline = memchr(input.data, '\n', input.length);

    /* No verb or argument can hold a stray byte, so a good line is never searched for one. */
    if (newline && newline > input.data && newline[-1] == '\r') {
        request->line = (struct text){input.data, (size_t)(newline - input.data) + 1};
        struct text rest = {input.data, request->line.length - 2};
        request->command = command_find(text_take_until(&rest, ' '));
        if (request->command && parse_arguments(rest, request) && fits(request))
            return LINE_REQUEST;
    }
    return diagnose(input, request);
}

bool request_announces_body(const struct command *command, struct text input, uint64_t *size)
{
    if (!command || !command_has_body(command))
        return false;

    struct text rest = truncated(input, command_max_line(command));
    struct text line = text_take_until(&rest, '\n');
    bool is_whole = rest.length > 0;

    request_take_word(&line); /* the verb */
    for (int i = 0; command->parameters[i].type != ARGUMENT_BODY_SIZE; i++)
        request_take_word(&line);
    struct text word = request_take_word(&line);
    struct text digits = clean_start(word);
    bool is_cut_short = !is_whole && line.length == 0 && digits.length == word.length;
    return !is_cut_short && number_parse(digits, UINT32_MAX, size);
}
