/* The put command. */
#include "../client/request.h"
#include "../util/fail.h"
#include "commands.h"
#include "loader.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdio.h>
#include <unistd.h>

/* From KEY or KEY:DURATION, as the protocol spells it. */
static const char *argument_key(const char *argument, char key[static KEY_SIZE])
{
    struct text rest = text_of(argument), name = text_take_until(&rest, ':');

    if (!name_is_valid(name))
        fail_usage("'%.*s' is not a key: spell it like a tube name", TEXT_ARGS(name));
    if (!text_skip(&rest, ":"))
        return argument;
    snprintf(key, KEY_SIZE, "%.*s:%" PRIu64, TEXT_ARGS(name),
             seconds_rounded_up(argument_duration("--key", rest.data)));
    return key;
}

/* Stops once it has more than the limit. */
static struct text read_input(struct lines *input)
{
    while (!input->at_end && buffer_length(&input->buffer) <= input->limit) {
        lines_fill(input);
        if (input->error)
            fail("cannot read the input: %s", input->error);
    }
    return buffer_text(&input->buffer);
}

static void print_inserted(const struct ctl *ctl, struct reply reply)
{
    char state[NAME_MAX_LENGTH + 1];

    if (!ctl_given(ctl, OPTION_JSON)) {
        printf("%" PRIu64 "\n", reply.number);
        return;
    }
    /* A third word is the state of the job that already had the key. */
    text_take_word(&reply.line);
    text_take_word(&reply.line);
    name_copy(state, reply.line);
    for (char *c = state; *c; c++)
        *c = (char)tolower((unsigned char)*c);
    ctl_print_json(json_pack("{s:I, s:s*}", "id", (json_int_t)reply.number, "existing",
                             state[0] ? state : NULL));
}

static int put_one(struct ctl *ctl, struct job *job, const char *body, const char *key)
{
    struct client *client = &ctl->client;
    struct lines input = lines_new(&ctl->memory, STDIN_FILENO, client->server.max_job_size);

    if (key)
        request_extended(client, "keys");
    client_queue(client, "use %s", job->tube);
    request_expect(client, "USING");
    job->body = body ? text_of(body) : read_input(&input);
    if (job->body.length > client->server.max_job_size)
        fail("the job is bigger than the server's limit of %" PRIu64 " bytes (see its -z)",
             client->server.max_job_size);
    job_queue_put(client, job, key);
    print_inserted(ctl, request_expect(client, "INSERTED"));
    lines_free(&input);
    return 0;
}

static int put_lines(struct ctl *ctl, struct job *job)
{
    struct loader loader = loader_new(ctl, ctl->client.server.max_job_size);

    while (loader_next_line(&loader, &job->body))
        loader_put(&loader, job);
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
    char spelled[KEY_SIZE];
    const char *key =
        ctl_given(ctl, OPTION_KEY) ? argument_key(options->values[OPTION_KEY], spelled) : NULL;
    bool lines = ctl_given(ctl, OPTION_LINES);

    name_copy(job.tube, text_of(argument_tube(operands[0])));
    if (lines && (key || operands[1]))
        fail_usage("--lines reads standard input, and takes no %s", key ? "--key" : "BODY");
    request_exact(ctl_connect(ctl), job.delay);
    return lines ? put_lines(ctl, &job) : put_one(ctl, &job, operands[1], key);
}
