#include "dialogue.h"

#include "invariants.h"

#include <stdlib.h>

static void finish(void *sim)
{
    sim_settle(sim);
    invariants_check_settled(sim);
    sim_stop(sim);
}

struct peer *first_peer(void)
{
    struct sim *sim = test_keep(malloc(sizeof *sim));
    sim_start(sim);
    test_defer(finish, sim);
    return sim_connect(sim);
}

struct peer *another_peer(const struct peer *peer)
{
    return sim_connect(peer->sim);
}

void queue(struct peer *peer, const char *format, ...)
{
    FORMATTED(line, format);
    buffer_add_string(&peer->input, line);
    buffer_add_string(&peer->input, "\r\n");
}

void slip_in(struct peer *peer, const char *command)
{
    queue(peer, "%s", command);
    peer_turn(peer);
    invariants_check(peer->sim);
}

char *heard(struct peer *peer)
{
    sim_settle(peer->sim);
    invariants_check_settled(peer->sim);

    struct text text = buffer_text(&peer->heard);
    buffer_consume(&peer->heard, text.length);
    if (text.length > 0 && (text.length < 2 || memcmp(text.data + text.length - 2, "\r\n", 2) != 0))
        ck_abort_msg("a reply has no CRLF: %.200s",
                     test_format("%.*s", (int)text.length, text.data));
    return test_keep(strndup(text.data, text.length > 0 ? text.length - 2 : 0));
}

char *answer_to(struct peer *peer, const char *format, ...)
{
    FORMATTED(line, format);
    queue(peer, "%s", line);
    return heard(peer);
}

long long number_in(const char *reply, const char *key)
{
    const char *label = test_format("\n%s: ", key);
    assert_contains(reply, label);
    return strtoll(strstr(reply, label) + strlen(label), NULL, 10);
}

static void hear_many(struct peer *peer, const char *word, int count)
{
    for (const char *at = heard(peer); (at = strstr(at, word)); at++)
        count--;
    ck_assert_msg(count == 0, "%d replies were not %s", count, word);
}

void put_many(struct peer *peer, int count, int delay)
{
    int first = (int)peer->sim->engine->next_id;
    for (int i = 0; i < count; i++)
        buffer_printf(&peer->input, "put 0 %d 60 6\r\n%06d\r\n", delay, first + i);
    hear_many(peer, "INSERTED", count);
}

void reserve_many(struct peer *peer, int count)
{
    for (int i = 0; i < count; i++)
        buffer_add_string(&peer->input, "reserve-with-timeout 0\r\n");
    hear_many(peer, "RESERVED", count);
}

void queue_many_rules(struct peer *peer, const char *command, int count, const char *last_line)
{
    struct buffer text = buffer_new(&peer->sim->scratch);

    for (int i = 0; i < count; i++)
        buffer_printf(&text, "t%d rate=1\n", i);
    buffer_add_string(&text, last_line);
    queue(peer, "%s %zu", command, buffer_length(&text));
    queue(peer, "%.*s", (int)buffer_length(&text), buffer_text(&text).data);
    buffer_free(&text);
}
