#include "../../src/ctl/dump/line.h"
#include "../../src/ctl/dump/record.h"
#include "support/rng.h"
#include "support/scope.h"
#include "support/test.h"

static struct memory memory;

static struct job random_job(struct rng *rng, char body[static 64])
{
    static const char *const pieces[] = {"a",  "\"", "\\", "}", "/",    "n",
                                         "\n", "\r", "\t", "é", "\x7f", "\033"};
    struct job job = {.id = rng_below(rng, 1000),
                      .tube = "a-(b);$",
                      .state = rng_below(rng, STATE_COUNT),
                      .priority = (uint32_t)rng_next(rng),
                      .ttr = (uint32_t)rng_next(rng),
                      .delay = rng_next(rng) % (DURATION_MAX / MILLISECOND) * MILLISECOND};
    bool binary = rng_one_in(rng, 4);
    uint32_t choices = rng_one_in(rng, 2) ? 10 : ROWS(pieces);
    char *end = body;

    for (uint32_t left = rng_below(rng, 20); left > 0; left--) {
        if (binary)
            *end++ = (char)rng_next(rng);
        else
            end = stpcpy(end, pieces[rng_below(rng, choices)]);
    }
    job.body = (struct text){body, (size_t)(end - body)};
    return job;
}

static bool same_job(const struct job *a, const struct job *b)
{
    return strcmp(a->tube, b->tube) == 0 && a->state == b->state && a->priority == b->priority &&
           a->ttr == b->ttr && a->delay == b->delay && text_equals(a->body, b->body);
}

/* A space in front keeps line_read from taking a line, so that the JSON parser reads it. */
TEST_EACH(jobs_survive_and_both_readers_agree, 4)
{
    memory_init(&memory, SIZE_MAX);
    struct rng rng = {_i};
    struct record direct = record_new(&memory), parsed = record_new(&memory);
    struct buffer line = buffer_new(&memory);

    for (int round = 0; round < 2000; round++) {
        char body[64];
        struct job job = random_job(&rng, body);
        buffer_consume(&line, buffer_length(&line));
        buffer_add_string(&line, " ");
        line_write(&line, &job);
        struct text spaced = {buffer_text(&line).data, buffer_length(&line) - 1};
        if (!record_read(&direct, text_after(spaced, 1)) || !same_job(&direct.job, &job) ||
            !record_read(&parsed, spaced) || !same_job(&parsed.job, &job))
            ck_abort_msg("misread: %.*s", TEXT_ARGS(spaced));
        if (direct.parsed)
            ck_abort_msg("left to the slow reader: %.*s", TEXT_ARGS(spaced));

        line.data[line.start + 1 + rng_below(&rng, spaced.length - 1)] =
            "\"\\,:}.0 x\t\x01\xff\xc2="[rng_below(&rng, 14)];
        bool valid = record_read(&parsed, spaced);
        if (record_read(&direct, text_after(spaced, 1)) != valid ||
            (valid && !same_job(&direct.job, &parsed.job)))
            ck_abort_msg("the readers differ on: %.*s", TEXT_ARGS(spaced));
    }
    record_free(&direct);
    record_free(&parsed);
    buffer_free(&line);
}

static const struct {
    const char *line, *error;
} bad_records[] = {
    {"{'tube':'a','body':'x'", "not one JSON object"},
    {"{'tube':'a','body':'x'}{}", "not one JSON object"},
    {"{'tube':'a','tube':'b','body':''}", "duplicate"},
    {"[", "on one line"},
    {"[{'tube':'a','body':'x'}]", "JSON array"},
    {"{'tube':'a','body':'caf\xe9'}", "not UTF-8"},
    {"{'body':'x'}", "\"tube\" is missing"},
    {"{'tube':'a\\r\\nquit','body':'x'}", "a tube name is"},
    {"{'tube':'a\\u0000b','body':'x'}", "a tube name is"},
    {"{'tube':'a'}", "\"body\" is missing"},
    {"{'tube':'a','body':{}}", "must be a string"},
    {"{'tube':'a','body':'','body-base64':''}", "both"},
    {"{'tube':'a','body-base64':'YQ='}", "not base64"},
    {"{'tube':'a','body':'','pri':-1}", "\"pri\" must be"},
    {"{'tube':'a','body':'','pri':4294967296}", "\"pri\" must be"},
    {"{'tube':'a','body':'','ttr':1.5}", "\"ttr\" must be"},
    {"{'tube':'a','body':'','delay':'5m'}", "\"delay\" must be"},
    {"{'tube':'a','body':'','state':'lost'}", "\"state\" must be"},
    {"{'tube':'a','body':'','priority':1}", "no \"priority\""},
    {"{'tube':'a','body':'','\\u001b\\u009b':1}", "no \"???\""},
    {"{'tube':'a','body':'','pause':1}", "cannot go with"},
    {"{'tube':'a','policy':{'speed':1}}", "\"speed\""},
    {"{'tube':'a','policy':{'rate':0.5}}", "\"rate\""},
    {"{'tube':'a','policy':{'dead-letter':'b c'}}", "\"dead-letter\""},
};

TEST_EACH(a_bad_record_says_why, ROWS(bad_records))
{
    memory_init(&memory, SIZE_MAX);
    struct record record = record_new(&memory);
    char *line = test_format("%s", bad_records[_i].line);

    for (char *quote; (quote = strchr(line, '\''));)
        *quote = '"';
    ck_assert(!record_read(&record, text_of(line)));
    assert_contains(record.error, bad_records[_i].error);
    record_free(&record);
}
