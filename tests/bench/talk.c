#include "talk.h"

#include "util.h"

#include <poll.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

static bool ready(const struct wire *wire, short events, int milliseconds)
{
    return poll(&(struct pollfd){wire->fd, events, 0}, 1, milliseconds) > 0;
}

void talk_say(struct wire *wire, const char *format, ...)
{
    char *line;
    va_list arguments;
    va_start(arguments, format);
    int length = vasprintf(&line, format, arguments);
    va_end(arguments);
    if (length < 0)
        fail("out of memory");

    char *to = bytes_room(&wire->out, (size_t)length + 2);
    wire->out.end = mempcpy(mempcpy(to, line, (size_t)length), "\r\n", 2);
    free(line);
    while (!wire_send(wire))
        ready(wire, POLLOUT, -1);
}

bool talk_answered(struct wire *wire)
{
    return bytes_size(&wire->in) || ready(wire, POLLIN, 0);
}

static bool receive(struct wire *wire)
{
    ready(wire, POLLIN, -1);
    return wire_receive(wire);
}

static void receive_more(struct wire *wire)
{
    if (!receive(wire))
        fail("the server closed a connection");
}

/* Takes `size` bytes and the CRLF after them. */
static const char *take(struct wire *wire, size_t size)
{
    while (bytes_size(&wire->in) < size + 2)
        receive_more(wire);
    char *text = wire->in.start;
    if (memcmp(text + size, "\r\n", 2) != 0)
        fail("a reply does not end where it said it would");
    text[size] = '\0';
    wire->in.start += size + 2;
    return text;
}

const char *talk_line(struct wire *wire)
{
    for (const struct bytes *in = &wire->in;; receive_more(wire)) {
        const char *end = in->start ? memchr(in->start, '\r', bytes_size(in)) : NULL;
        if (end)
            return take(wire, (size_t)(end - in->start));
    }
}

uint64_t talk_expect(struct wire *wire, const char *word)
{
    const char *line = talk_line(wire);
    size_t length = strcspn(line, " ");
    if (length != strlen(word) || memcmp(line, word, length) != 0)
        fail("expected %s, got %s", word, line);
    return strtoull(line + length, NULL, 10);
}

const char *talk_document(struct wire *wire)
{
    return take(wire, talk_expect(wire, "OK"));
}

const char *talk_rest(struct wire *wire)
{
    while (receive(wire))
        continue;
    *bytes_room(&wire->in, 1) = '\0';
    return wire->in.start;
}

uint64_t talk_statistic(struct wire *wire, const char *key)
{
    char label[64];
    int length = snprintf(label, sizeof label, "\n%s: ", key);
    talk_say(wire, "stats");
    const char *found = strstr(talk_document(wire), label);
    if (!found)
        fail("stats has no %s", key);
    return strtoull(found + length, NULL, 10);
}

void talk_await(struct wire *wire, const char *key, uint64_t value)
{
    while (talk_statistic(wire, key) != value)
        sleep_for(0.001);
}
