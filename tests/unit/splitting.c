/* The parser gives the same replies however the bytes are split. */
#include "harness/dialogue.h"
#include "support/rng.h"

#include <stdlib.h>

/* clang-format off */
static const struct text lines[] = {
    TEXT("put 0 0 60 5\r\nhello\r\n"), TEXT("put 1 0 60 0\r\n\r\n"),
    TEXT("put 0 1.5 60 8 idp:k:1\r\nquit\r\n\0\n\r\n"), TEXT("put 0 0 60 2\r\nlong\r\n"),
    TEXT("put 0 0 60 2\r\nab\n"), TEXT("put 0 0 60 21\r\ndelete 1\r\ndelete 2\r\n.\r\n"),
    TEXT("put 0 0 x\r\n"), TEXT("reserve-with-timeout 0\r\n"), TEXT("peek 1\r\n"),
    TEXT("delete  2\r\n"), TEXT("release 1 0 0\r\n"), TEXT("use a\r\n"), TEXT("watch a\r\n"),
    TEXT("ignore  a\r\n"), TEXT("stats-job 3\r\n"), TEXT("list-tubes\r\n"), TEXT("kick 9\r\n"),
    TEXT("flush-tube a\r\n"), TEXT("list-connections\r\n"), TEXT("list-jobs a ready 2\r\n"),
    TEXT("set-policy a unique on\r\n"), TEXT("\r\n"), TEXT("\n"), TEXT("\r"), TEXT("\0"),
    TEXT("peek 1\n"), TEXT("peek\r1\r\n"), TEXT("peek 1\r\r\n"), TEXT("quitter\r\n"),
    TEXT("kick -1\r\n"), TEXT("\xff\xfe\r\n"), TEXT("GET"), TEXT("peek "),
};
/* clang-format on */

static void add_piece(struct buffer *script, struct rng *rng)
{
    static const char *const verbs[] = {"peek", "scan-jobs", "put", "nonsense"};
    static const int limits[] = {COMMAND_MAX_STANDARD_LINE, COMMAND_MAX_LINE};

    if (rng_one_in(rng, 8)) {
        const char *verb = verbs[rng_below(rng, ROWS(verbs))];
        int length = limits[rng_below(rng, ROWS(limits))] - 2 + (int)rng_below(rng, 5);
        buffer_printf(script, "%s%*d\r\n", verb, length - 2 - (int)strlen(verb), 1);
    } else if (rng_one_in(rng, 400)) {
        buffer_add_string(script, rng_one_in(rng, 2) ? "Host: a\r\n" : "POST / HTTP/1.1\r\n");
    } else {
        buffer_add_text(script, lines[rng_below(rng, ROWS(lines))]);
    }
}

/* As a host may: straight into the job if a body is arriving, or else through its buffer. */
static void deliver(struct peer *peer, struct text piece)
{
    struct iovec space = session_body_space(&peer->session);
    size_t direct = min(piece.length, space.iov_len);

    if (direct > 0 && buffer_length(&peer->input) == 0 && piece.length % 2 == 0) {
        memcpy(space.iov_base, piece.data, direct);
        session_took_body(&peer->session, direct);
        piece = text_after(piece, direct);
    }
    buffer_add_text(&peer->input, piece);
    sim_settle(peer->sim);
}

static struct text replies_to(struct text script, struct rng *rng, uint32_t longest_piece)
{
    struct peer *peer = first_peer();

    peer->sim->service.max_job_size = 20;
    for (size_t length; script.length > 0; script = text_after(script, length)) {
        length = min(1 + rng_below(rng, longest_piece), script.length);
        deliver(peer, (struct text){script.data, length});
    }
    return buffer_text(&peer->heard);
}

TEST_EACH(replies_do_not_depend_on_the_pieces, 40)
{
    static const uint32_t longest_pieces[] = {1, 3, 20, 500};
    struct rng rng = {_i};
    struct buffer *script = &first_peer()->input;

    for (int i = 0; i < 200; i++)
        add_piece(script, &rng);
    struct text whole = replies_to(buffer_text(script), &rng, UINT32_MAX);
    ck_assert_uint_gt(whole.length, 0);
    for (int i = 0; i < ROWS(longest_pieces); i++) {
        struct text split = replies_to(buffer_text(script), &rng, longest_pieces[i]);
        ck_assert_msg(text_equals(split, whole), "in pieces of up to %u", longest_pieces[i]);
    }
}

struct upload {
    struct peer *peer;
    const char *body;
    struct text unsent;
};

static void begin_upload(struct upload *upload, struct rng *rng)
{
    size_t size = rng_below(rng, 40000);
    char *body = test_keep(calloc(size + 1, 1));

    for (size_t i = 0; i < size; i++)
        body[i] = (char)('a' + rng_below(rng, 26));
    upload->body = body;
    upload->unsent = text_of(test_format("put 0 0 60 %zu\r\n%s\r\n", size, body));
}

/* False if it was refused. */
static bool end_upload(const struct upload *upload)
{
    const char *reply = heard(upload->peer);
    if (strcmp(reply, "OUT_OF_MEMORY") == 0)
        return false;

    const char *id = strchr(reply, ' ') + 1;
    ck_assert(strcmp(strchr(answer_to(upload->peer, "peek %s", id), '\n') + 1, upload->body) == 0);
    tell(upload->peer, test_format("delete %s", id), "DELETED");
    return true;
}

TEST_EACH(bodies_that_compete_for_memory_arrive_whole_or_are_refused, 8)
{
    struct peer *producer = first_peer();
    struct memory *memory = &producer->sim->memory;
    struct upload uploads[30] = {0};
    struct rng rng = {_i};
    int stored = 0, refused = 0;

    memory->limit = 300000;
    for (int step = 0; step < 1500; step++) {
        struct upload *upload = &uploads[rng_below(&rng, ROWS(uploads))];
        if (!upload->peer)
            upload->peer = another_peer(producer);
        if (upload->unsent.length == 0)
            begin_upload(upload, &rng);
        size_t length = min(1 + rng_below(&rng, 8000), upload->unsent.length);
        deliver(upload->peer, (struct text){upload->unsent.data, length});
        upload->unsent = text_after(upload->unsent, length);
        ck_assert_uint_le(memory_stored(memory), memory->limit);
        if (upload->unsent.length == 0)
            ++*(end_upload(upload) ? &stored : &refused);
        if (step % 100 == 0)
            ck_assert(service_put_obstacle(&producer->sim->service) == OBSTACLE_NONE);
    }
    ck_assert(stored > 0 && refused > 0);
    assert_contains(answer_to(producer, "put 0 0 60 60000\r\n%60000s", ""), "INSERTED");
}

static const struct {
    const char *start, *end;
    int limit;
    const char *reply;
} longest_lines[] = {
    {"peek", "1", 224, "NOT_FOUND"},
    {"put 0 0 60", "0\r\n", 224 + 2, "INSERTED 1"},
    {"put 0 0 60", "0 idp:k\r\n", 1024 + 2, "INSERTED 1"},
    {"close-connection", "9", 1024, "NOT_FOUND"},
};

TEST_EACH(a_line_may_be_as_long_as_its_limit_and_no_longer, ROWS(longest_lines))
{
    struct peer *peer = first_peer();
    const char *start = longest_lines[_i].start, *end = longest_lines[_i].end;
    int width = longest_lines[_i].limit - (int)strlen(start) - 2;

    tell(peer, test_format("%s%*s", start, width, end), longest_lines[_i].reply);
    assert_contains(answer_to(peer, "%s%*s", start, width + 1, end), "BAD_FORMAT");
    tell(peer, "list-tube-used", "USING default");
}

/* Whether more has arrived matters only here, and after a malformed `use` or `watch`. */
TEST(the_body_of_a_malformed_put_is_dropped_only_if_it_came_along)
{
    struct peer *peer = first_peer();
    put_many(peer, 1, 0);
    tell(peer, "put 0 -1 60 8\r\ndelete 1\r\nlist-tube-used", "BAD_FORMAT\r\nUSING default");
    tell(peer, "put 0 0 60 8\ndelete 1\nlist-tube-used", "BAD_FORMAT\r\nUSING default");
    tell(peer, "put 0 -1 60 8", "BAD_FORMAT");
    tell(peer, "delete 1", "DELETED");
}

static const char *const malformed[] = {
    "use a*b",
    "list-jobs default dead 1",
    "list-jobs default ready 0",
    "list-jobs default ready 1001",
    "flush-tube default all",
    "kick-tube default ready 1",
    "move-jobs default b reserved 1",
    "move-jobs default -b ready 1",
    "pause-tube default 0.0001",
    "help a\tb",
    "put 0 0 60 0 key",
    "put 0 0 60 0 idp:",
    "put 0 0 60 0 idp:k:",
    "put 0 0 60 0 idp:k:1 more",
    "put 4294967296 0 60 0",
};

TEST_EACH(a_bad_argument_changes_nothing, ROWS(malformed))
{
    struct peer *peer = first_peer();
    put_many(peer, 1, 0);
    const char *before = answer_to(peer, "stats-tube default");
    tell(peer, malformed[_i], "BAD_FORMAT");
    tell(peer, "stats-tube default", before);
}
