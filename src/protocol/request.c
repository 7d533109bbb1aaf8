#include "request.h"

#include "base/number.h"
#include "engine/tube.h"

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

static bool parse_key(struct text text, struct argument *argument)
{
    static const struct text prefix = TEXT("idp:");
    if (!text_starts_with(text, prefix))
        return false;
    text = text_after(text, prefix.length);
    *argument = (struct argument){.text = text_take_until(&text, ':')};
    return name_is_valid(argument->text) &&
           (text.length == 0 || number_parse_seconds(text_after(text, 1), &argument->number));
}

static bool parse_timeout(struct text text, nanos *timeout)
{
    uint64_t seconds;
    *timeout = NEVER;
    return number_parse_seconds(text, timeout) || number_parse(text, UINT64_MAX, &seconds);
}

static bool is_word(struct text text)
{
    for (size_t i = 0; i < text.length; i++) {
        if (iscntrl((unsigned char)text.data[i]))
            return false;
    }
    return text.length > 0;
}

/* `rest` starts just after the space before the argument. */
static bool parse_argument(enum argument_type type, struct text *rest, struct argument *argument)
{
    if (type != ARGUMENT_TUBE)
        skip_spaces(rest); /* beanstalkd lets numbers be padded, but not names */
    struct text text = argument->text = text_take_until(rest, ' ');

    switch (type) {
    case ARGUMENT_U32:
        return number_parse(text, UINT32_MAX, &argument->number);
    case ARGUMENT_U64:
        return number_parse(text, UINT64_MAX, &argument->number);
    case ARGUMENT_PAGE_SIZE:
        return number_parse(text, COMMAND_MAX_PAGE, &argument->number) && argument->number > 0;
    case ARGUMENT_SECONDS:
        return number_parse_seconds(text, &argument->number);
    case ARGUMENT_TIMEOUT:
        return parse_timeout(text, &argument->number);
    case ARGUMENT_TUBE:
        return name_is_valid(text);
    case ARGUMENT_STATE:
        return parse_state(text, &argument->number);
    case ARGUMENT_KEY:
        return parse_key(text, argument);
    case ARGUMENT_WORD:
        return is_word(text);
    default:
        return false;
    }
}

static bool parse_arguments(struct text rest, struct request *request)
{
    for (request->count = 0; request->count < COMMAND_MAX_ARGUMENTS; request->count++) {
        const struct parameter *parameter = &request->command->parameters[request->count];
        if (rest.length == 0)
            return parameter->type == ARGUMENT_NONE || parameter->is_optional;
        rest = text_after(rest, 1);
        if (!parse_argument(parameter->type, &rest, &request->arguments[request->count]))
            return false;
    }
    return rest.length == 0;
}

/* A put is an addition only if it has a key. */
static size_t line_limit(const struct command *command, int argument_count)
{
    bool is_addition = command && (command >= &commands[COMMAND_FIRST_ADDITION] ||
                                   (command == &commands[COMMAND_PUT] && argument_count > 4));
    return is_addition ? COMMAND_MAX_LINE : COMMAND_MAX_STANDARD_LINE;
}

/* Up to the first NUL, CR or LF. */
static struct text clean_start(struct text input)
{
    size_t length = 0;
    while (length < input.length && !memchr("\r\n", input.data[length], 3))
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
static enum line_kind diagnose(struct text input)
{
    struct text line = clean_start(input), words = line;
    struct text ending = truncated(text_after(input, line.length), 2);
    const struct command *command = command_find(text_take_until(&words, ' '));

    bool is_sound = text_starts_with(text_of("\r\n"), ending) &&
                    line.length + 2 <= line_limit(command, COMMAND_MAX_ARGUMENTS);
    if (is_sound && ending.length < 2)
        return LINE_INCOMPLETE;
    if (starts_http(line))
        return LINE_HTTP;
    return is_sound && !command ? LINE_UNKNOWN : LINE_MALFORMED;
}

enum line_kind request_parse(struct text input, struct request *request, size_t *length)
{
    input = truncated(input, COMMAND_MAX_LINE);
    const char *newline = memchr(input.data, '\n', input.length);

    /* No verb or argument can hold a stray byte, so a good line is never searched for one. */
    if (newline && newline > input.data && newline[-1] == '\r') {
        *length = (size_t)(newline - input.data) + 1;
        struct text rest = {input.data, *length - 2};
        request->command = command_find(text_take_until(&rest, ' '));
        if (request->command && parse_arguments(rest, request) &&
            *length <= line_limit(request->command, request->count))
            return LINE_REQUEST;
    }
    return diagnose(input);
}

bool request_announces_body(struct text input, uint64_t *size)
{
    struct text rest = truncated(input, COMMAND_MAX_LINE);
    struct text line = text_take_until(&rest, '\n');
    bool is_whole = rest.length > 0;

    if (!text_equals(text_take_until(&line, ' '), commands[COMMAND_PUT].name))
        return false;
    struct text word;
    for (int i = 0; i < 4; i++) {
        skip_spaces(&line);
        word = text_take_until(&line, ' ');
    }
    struct text digits = clean_start(word);
    bool is_cut_short = !is_whole && line.length == 0 && digits.length == word.length;
    return !is_cut_short && number_parse(digits, UINT32_MAX, size);
}
