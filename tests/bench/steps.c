#include "steps.h"

#include "util.h"
#include "write.h"

#include <math.h>

enum { LINE_LIMIT = 96, PRIORITIES = 1024, DEFAULT_PRIORITY = 1024 };

/* A reply whose first line has arrived whole. */
struct reply {
    char *start, *at, *end;
};

static _Noreturn void reject(const struct reply *reply, const char *expected)
{
    fail("expected %.*s, got %.*s", (int)strcspn(expected, "\r\n"), expected,
         (int)strcspn(reply->start, "\r\n"), reply->start);
}

static inline void expect(struct reply *reply, const char *text)
{
    size_t size = strlen(text);
    if ((size_t)(reply->end - reply->at) < size || memcmp(reply->at, text, size) != 0)
        reject(reply, text[0] == '\r' ? "the end of the line" : text);
    reply->at += size;
}

static inline uint64_t expect_number(struct reply *reply)
{
    const char *first = reply->at;
    uint64_t number = 0;
    while (*reply->at >= '0' && *reply->at <= '9')
        number = number * 10 + (uint64_t)(*reply->at++ - '0');
    if (reply->at == first)
        reject(reply, "a number");
    return number;
}

/* Reads "<bytes>", CRLF, that many bytes and CRLF; NULL if they have not all arrived. */
static inline char *expect_data(struct reply *reply, size_t *size)
{
    *size = expect_number(reply);
    expect(reply, "\r\n");
    if ((size_t)(reply->end - reply->at) < *size + 2)
        return NULL;
    char *data = reply->at;
    reply->at += *size;
    expect(reply, "\r\n");
    return data;
}

static char *write_put(struct script *script, char *out)
{
    const struct plan *plan = &script->plan;
    out = string_write(out, "put ");
    out = number_write(out, plan->mixed_priority ? rng_below(&script->rng, PRIORITIES)
                                                 : DEFAULT_PRIORITY);
    out = string_write(out, " ");
    out = number_write(out, plan->due ? (uint64_t)fmax(ceil(plan->due - now()), 0) : plan->delay);
    out = string_write(out, " 600 ");
    out = number_write(out, script->ledger->body_size);
    if (plan->tag)
        out = number_write(string_write(string_write(out, " "), plan->tag),
                           script->next_tag++ % plan->tag_count);
    out = string_write(out, "\r\n");
    return ledger_write_body(script->ledger, out);
}

static char *write_use(struct script *script, struct batch *batch, char *out)
{
    batch->tube = script->next_tube++ % script->plan.used_tubes;
    return number_write(string_write(out, script->plan.in_lanes ? "use default/t" : "use t"),
                        batch->tube);
}

static char *write_delete_batch(const struct batch *batch, char *out)
{
    out = string_write(out, "delete-batch");
    for (unsigned i = 0; i < batch->size; i++)
        out = number_write(string_write(out, " "), batch->ids[i]);
    return out;
}

/* Without the last CRLF. */
static char *write_command(struct script *script, struct batch *batch, unsigned index, char *out)
{
    switch (batch->step) {
    case PUT:
        return write_put(script, out);
    case RESERVE:
        return string_write(out, "reserve");
    case RESERVE_NOW:
        return string_write(out, "reserve-with-timeout 0");
    case DELETE:
        return number_write(string_write(out, "delete "), batch->ids[index]);
    case BURY:
        return string_write(number_write(string_write(out, "bury "), batch->ids[index]), " 0");
    case STATS_JOB:
        return number_write(string_write(out, "stats-job "), batch->ids[index]);
    case WATCH_DEFAULT:
        return string_write(out, "watch default");
    case LIST_WATCHED:
        return string_write(out, "list-tubes-watched");
    case USE_NEXT:
        return write_use(script, batch, out);
    case PUT_NEXT:
        return write_put(script, string_write(write_use(script, batch, out), "\r\n"));
    case RESERVE_BATCH:
        return number_write(string_write(out, "reserve-batch "), batch->size);
    case DELETE_BATCH:
        return write_delete_batch(batch, out);
    case RELEASE:
        return string_write(number_write(string_write(out, "release "), batch->ids[index]),
                            " 9999 0");
    default:
        abort();
    }
}

void steps_write(struct script *script, struct batch *batch, struct bytes *out)
{
    bool puts = batch->step == PUT || batch->step == PUT_NEXT;
    bool is_one_command = batch->step == RESERVE_BATCH || batch->step == DELETE_BATCH;
    size_t each = LINE_LIMIT + (puts ? script->ledger->body_size : 0);
    char *end = bytes_room(out, batch->size * each);
    batch->answered = 0;
    batch->first_serial = script->ledger->last_serial + 1;
    batch->has_preamble = false;
    for (unsigned i = 0; i < (is_one_command ? 1 : batch->size); i++)
        end = string_write(write_command(script, batch, i, end), "\r\n");
    out->end = end;
}

static bool check_inserted(struct script *script, const struct batch *batch, struct reply *reply)
{
    expect(reply, "INSERTED ");
    ledger_inserted(script->ledger, expect_number(reply), batch->first_serial + batch->answered);
    expect(reply, "\r\n");
    return true;
}

static bool check_reserved(struct script *script, struct batch *batch, struct reply *reply)
{
    size_t size;
    expect(reply, "RESERVED ");
    uint64_t id = batch->ids[batch->answered] = expect_number(reply);
    expect(reply, " ");
    const char *body = expect_data(reply, &size);
    if (body)
        ledger_reserved(script->ledger, id, body, size);
    return body;
}

static bool check_document(struct reply *reply, const char *opening, const char *part)
{
    size_t size;
    expect(reply, "OK ");
    const char *text = expect_data(reply, &size);
    if (text && (size < strlen(opening) || memcmp(text, opening, strlen(opening)) != 0 ||
                 !memmem(text, size, part, strlen(part))))
        fail("unexpected document: %.*s", (int)size, text);
    return text;
}

static bool check_job_stats(const struct batch *batch, struct reply *reply)
{
    char opening[LINE_LIMIT] = {0};
    string_write(number_write(string_write(opening, "---\nid: "), batch->ids[batch->answered]),
                 "\n");
    return check_document(reply, opening, "\nstate: reserved\n");
}

static bool check_using(const struct batch *batch, struct reply *reply)
{
    expect(reply, "USING t");
    if (expect_number(reply) != batch->tube)
        reject(reply, "another tube");
    expect(reply, "\r\n");
    return true;
}

static inline bool check_line(struct reply *reply, const char *line)
{
    expect(reply, line);
    return true;
}

static void expect_batch(const struct batch *batch, struct reply *reply, const char *word)
{
    expect(reply, word);
    if (expect_number(reply) != batch->size)
        reject(reply, "a whole batch");
}

static void check_preamble(const struct script *script, struct batch *batch, struct reply *reply)
{
    if (batch->step == RESERVE_BATCH) {
        expect_batch(batch, reply, "RESERVED_BATCH ");
    } else {
        expect(reply, script->plan.in_lanes ? "USING default/t" : "USING t");
        expect_number(reply);
    }
    expect(reply, "\r\n");
    batch->has_preamble = true;
}

/* False if the reply has a body that is still arriving. */
static bool check_reply(struct script *script, struct batch *batch, struct reply *reply)
{
    switch (batch->step) {
    case PUT_NEXT:
        batch->has_preamble = false;
        /* fall through */
    case PUT:
        return check_inserted(script, batch, reply);
    case DELETE_BATCH:
        expect_batch(batch, reply, "DELETED_BATCH ");
        batch->answered = batch->size - 1;
        return check_line(reply, " 0\r\n");
    case RELEASE:
        return check_line(reply, "RELEASED\r\n");
    case RESERVE_BATCH:
    case RESERVE:
    case RESERVE_NOW:
        return check_reserved(script, batch, reply);
    case DELETE:
        return check_line(reply, "DELETED\r\n");
    case BURY:
        return check_line(reply, "BURIED\r\n");
    case STATS_JOB:
        return check_job_stats(batch, reply);
    case WATCH_DEFAULT:
        return check_line(reply, "WATCHING 1\r\n");
    case LIST_WATCHED:
        return check_document(reply, "---\n", "\n- default\n");
    case USE_NEXT:
        return check_using(batch, reply);
    default:
        abort();
    }
}

void steps_check(struct script *script, struct batch *batch, struct bytes *in)
{
    const char *last_line_end = memrchr(in->start, '\n', bytes_size(in));
    while (last_line_end && in->start <= last_line_end) {
        struct reply reply = {in->start, in->start, in->end};
        if (batch->answered == batch->size)
            reject(&reply, "nothing");
        if ((batch->step == PUT_NEXT || batch->step == RESERVE_BATCH) && !batch->has_preamble)
            check_preamble(script, batch, &reply);
        else if (check_reply(script, batch, &reply))
            batch->answered++;
        else
            return;
        in->start = reply.at;
    }
}
