#include "../../src/ctl/dump/line.h"
#include "../../src/ctl/dump/record.h"
#include "support/rng.h"
#include "support/scope.h"
#include "support/test.h"

static struct memory memory;

static void add_random_details(struct rng *rng, struct job *job)
{
    for (enum detail detail = 0; detail < DETAIL_COUNT; detail++) {
        const struct detail_spec *spec = &detail_specs[detail];
        if (!rng_one_in(rng, 3) || (detail > 0 && spec->tag[0] == ':' && !job_has(job, detail - 1)))
            continue;
        if (spec->type == TYPE_COUNT)
            job_set_number(job, detail, (uint32_t)rng_next(rng));
        else if (spec->type == TYPE_SECONDS)
            job_set_number(job, detail, rng_below(rng, 100000) * MILLISECOND);
        else if (spec->type == TYPE_BYTES)
            job_set_text(job, detail, text_after(job->body, job->body.length / 2));
        else
            job_set_text(job, detail, text_of(spec->type == TYPE_NAME ? "007/x" : "[::1]:5"));
    }
}

static bool same_details(const struct job *a, const struct job *b)
{
    bool same = a->has == b->has;

    for (enum detail detail = 0; same && detail < DETAIL_COUNT; detail++) {
        if (job_has(a, detail))
            same =
                detail_specs[detail].type == TYPE_COUNT || detail_specs[detail].type == TYPE_SECONDS
                    ? a->details[detail].number == b->details[detail].number
                    : text_equals(a->details[detail].text, b->details[detail].text);
    }
    return same;
}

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
    if (rng_one_in(rng, 2))
        add_random_details(rng, &job);
    return job;
}

static bool same_job(const struct job *a, const struct job *b)
{
    return strcmp(a->tube, b->tube) == 0 && a->state == b->state && a->priority == b->priority &&
           a->ttr == b->ttr && a->delay == b->delay && text_equals(a->body, b->body) &&
           same_details(a, b);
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
    {"[", "JSON array"},
    {"{", "on one line"},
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
    {"{'tube':'a','policy':{'ttl 1\\r\\nquit':1}}", "there is no policy"},
    {"{'tube':'a','policy':{'rate':[1]}}", "\"rate\""},
    {"{'tube':'a*','body':''}", "a tube name is"},
    {"{'tube':'a','body':'','group':'g aft:h'}", "\"group\" must be"},
    {"{'tube':'a','body':'','failed-by':'a\\r\\nquit'}", "\"failed-by\" must be"},
    {"{'tube':'a','body':'','attempts':-1}", "\"attempts\" must be"},
    {"{'tube':'a','body':'','key-lasts':5}", "needs \"key\""},
    {"{'tube':'a','body':'','note':'','note-base64':''}", "both"},
    {"{'tube':'a','remembered-key':'k'}", "\"time-left\" must be"},
    {"{'tube':'a','remembered-key':'k 1','time-left':1}", "\"remembered-key\" must be"},
    {"{'dump':'middle'}", "begin or end"},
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
