/* The put command. */
#include "../client/request.h"
#include "../client/tubes.h"
#include "../util/fail.h"
#include "base/log.h"
#include "commands.h"
#include "loader.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdio.h>
#include <unistd.h>

/* Sets a detail from an option of the form NAME or NAME:VALUE. Returns the value, or NULL. */
static const char *set_key(struct job *job, enum detail detail, const char *option)
{
    if (!option)
        return NULL;
    struct text rest = text_of(option);
    job_set_text(job, detail, argument_name("key", text_take_until(&rest, ':')));
    return text_skip(&rest, ":") ? rest.data : NULL;
}

static void set_group(struct job *job, enum detail detail, const char *option)
{
    if (option)
        job_set_text(job, detail, argument_name("group", text_of(option)));
}

static void set_tags(struct job *job, const char *const *options)
{
    const char *lasts = set_key(job, DETAIL_KEY, options[OPTION_KEY]);
    const char *limit = set_key(job, DETAIL_CONCURRENCY_KEY, options[OPTION_CONCURRENCY_KEY]);

    if (lasts)
        job_set_number(job, DETAIL_KEY_LASTS, argument_duration("--key", lasts));
    if (limit)
        job_set_number(job, DETAIL_CONCURRENCY_LIMIT,
                       argument_number("--concurrency-key", limit, 1, UINT32_MAX));
    set_group(job, DETAIL_GROUP, options[OPTION_GROUP]);
    set_group(job, DETAIL_AFTER, options[OPTION_AFTER]);
}

/* A put that is answered with an id no higher than this one was dropped by `unique`. */
static uint64_t highest_duplicate_id(struct client *client, const char *tube)
{
    return tube_has_policy(client, tube, "unique") ? job_highest_id(client) : 0;
}

static void print_inserted(const struct ctl *ctl, const struct reply *reply, bool is_duplicate)
{
    char state[NAME_MAX_LENGTH + 1];

    name_copy(state, job_existing_state(reply));
    for (char *c = state; *c; c++)
        *c = (char)tolower((unsigned char)*c);
    if (state[0])
        log_line("added nothing: the key belongs to job %" PRIu64 ", which is %s", reply->number,
                 state);
    else if (is_duplicate)
        log_line("added nothing: " UNIQUE_DUPLICATE);

    const char *existing = state[0] ? state : is_duplicate ? "waiting" : NULL;
    if (ctl_given(ctl, OPTION_JSON))
        ctl_print_json(
            json_pack("{s:I, s:s*}", "id", (json_int_t)reply->number, "existing", existing));
    else
        printf("%" PRIu64 "\n", reply->number);
}

static int put_one(struct ctl *ctl, struct job *job, const char *body)
{
    struct client *client = &ctl->client;
    struct lines input = lines_new(&ctl->memory, STDIN_FILENO, client->server.max_job_size);
    struct reply reply;

    client_queue(client, "use %s", job->tube);
    request_expect(client, "USING");
    job->body = body ? text_of(body) : lines_read_all(&input, "the input");
    if (job->body.length > client->server.max_job_size)
        fail("the job is bigger than the server's limit of %" PRIu64 " bytes (see its -z)",
             client->server.max_job_size);
    uint64_t highest = highest_duplicate_id(client, job->tube);
    job_queue_put(client, job);
    if (!client_expect(client, &reply, "INSERTED"))
        fail("%s%s", client->error, text_is(reply.word, "BAD_FORMAT") ? ": " BAD_JOB_HINT : "");
    print_inserted(ctl, &reply, reply.number <= highest);
    lines_free(&input);
    return 0;
}

static int put_lines(struct ctl *ctl, struct job *job)
{
    struct client *client = &ctl->client;
    struct loader loader = loader_new(ctl, client->server.max_job_size);

    loader.highest_id = highest_duplicate_id(client, job->tube);
    if (ctl_given(ctl, OPTION_NULL))
        loader.lines.separator = '\0';
    while (loader_next_line(&loader, &job->body)) {
        if (memchr(job->body.data, '\0', job->body.length)) {
            loader_reject(&loader, HOLDS_NUL);
            loader.stopped = true;
        } else {
            loader_put(&loader, job);
        }
    }
    return loader_finish(&loader, ctl, "put");
}

int command_put(struct ctl *ctl, char **operands)
{
    const struct options *options = &ctl->options;
    struct job job = {
        .priority = (uint32_t)option_number(options, OPTION_PRI, 0, UINT32_MAX, DEFAULT_PRIORITY),
        .delay = option_duration(options, OPTION_DELAY, 0),
        .ttr = (uint32_t)seconds_rounded_up(
            option_duration(options, OPTION_TTR, DEFAULT_TTR * SECOND)),
    };
    bool lines = ctl_given(ctl, OPTION_LINES) || ctl_given(ctl, OPTION_NULL);

    set_tags(&job, options->values);
    name_copy(job.tube, text_of(argument_tube(operands[0])));
    if (lines && (job_has(&job, DETAIL_KEY) || operands[1]))
        fail_usage("--lines reads standard input, and takes no %s", operands[1] ? "BODY" : "--key");
    struct client *client = ctl_connect(ctl);
    request_exact(client, job.delay);
    if (job_unsupported(client, &job))
        fail("%s", job_unsupported(client, &job));
    return lines ? put_lines(ctl, &job) : put_one(ctl, &job, operands[1]);
}
