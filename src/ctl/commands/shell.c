/* The shell command: sends typed lines to the server, and prints the replies. */
#include "../client/job.h"
#include "../client/request.h"
#include "../display/escape.h"
#include "../util/fail.h"
#include "base/log.h"
#include "commands.h"
#include "prompt.h"
#include "verbs.h"

#include <ctype.h>
#include <inttypes.h>
#include <signal.h>
#include <stdlib.h>

#define PUT_USAGE                                                                                  \
    "usage: put [PRI DELAY TTR] BODY, or put PRI DELAY TTR with the body on the next line"

enum { COMMAND_SIZE = 1024 };

struct shell {
    struct client *client;
    struct prompt *prompt;
    char tube[NAME_MAX_LENGTH + 1];
    int status;
};

static bool report_error(struct shell *shell, const char *message)
{
    log_line("%s", message);
    shell->status = EXIT_FAILURE;
    return false;
}

static bool has_line_break(struct text line)
{
    return memchr(line.data, '\r', line.length) || memchr(line.data, '\n', line.length) ||
           memchr(line.data, '\0', line.length);
}

static bool looks_numeric(struct text word)
{
    text_skip(&word, "-");
    return word.length > 0 && isdigit((unsigned char)word.data[0]);
}

static bool starts_with_settings(struct text arguments)
{
    for (int i = 0; i < 3; i++) {
        if (!looks_numeric(text_take_word(&arguments)))
            return false;
    }
    return true;
}

static bool read_settings(struct text arguments, struct job *job)
{
    uint64_t priority;
    nanos ttr;

    if (!number_parse(text_take_word(&arguments), UINT32_MAX, &priority) ||
        !duration_parse(text_take_word(&arguments), &job->delay) ||
        !duration_parse(text_take_word(&arguments), &ttr))
        return false;
    job->priority = (uint32_t)priority;
    job->ttr = (uint32_t)seconds_rounded_up(ttr);
    return true;
}

/* If the rest of a put line is as in the protocol, a size and perhaps tags, takes it all and
 * returns the tags. The size is ignored. */
static struct text take_size_and_tags(struct text *arguments)
{
    struct text rest = *arguments;
    uint64_t size;

    if (!number_parse(text_take_word(&rest), UINT32_MAX, &size))
        return text_of("");
    bool tagged = false;
    for (enum detail detail = DETAIL_KEY; detail < DETAIL_COUNT; detail++) {
        const char *tag = detail_specs[detail].tag;
        tagged |= tag[0] == ' ' && text_starts_with(rest, text_of(tag + 1));
    }
    if (rest.length > 0 && !tagged)
        return text_of("");
    arguments->length = 0;
    return rest;
}

/* False if nothing was sent. */
static bool queue_put(struct shell *shell, struct text arguments)
{
    struct client *client = shell->client;
    struct job job = {.priority = DEFAULT_PRIORITY, .ttr = DEFAULT_TTR};
    char tags[COMMAND_SIZE] = "";
    bool valid = true;

    if (starts_with_settings(arguments)) {
        valid = read_settings(arguments, &job);
        for (int i = 0; i < 3; i++)
            text_take_word(&arguments);
        struct text typed = take_size_and_tags(&arguments);
        valid &= !has_line_break(typed) &&
                 snprintf(tags, sizeof tags, "%.*s", TEXT_ARGS(typed)) < COMMAND_SIZE;
    }
    /* Even a bad put takes its body, which must not be run as a command. */
    job.body = arguments;
    if (job.body.length == 0 && prompt_read(shell->prompt, "body", &job.body) != PROMPT_LINE)
        return report_error(shell, "no body, so no job");
    if (!valid)
        return report_error(shell, PUT_USAGE);
    if (tags[0] && !client_has(client, SERVER_2_0))
        return report_error(shell, "the server is an old beanstalkd, which lacks keys");
    client_queue(client, "put %" PRIu32 " %s %" PRIu32 " %zu%s%s", job.priority,
                 client_seconds(client, job.delay).text, job.ttr, job.body.length,
                 tags[0] ? " " : "", tags);
    client_queue_data(client, job.body);
    return true;
}

/* Reads lines until they make `size` bytes, with the line feeds between them. */
static bool read_data(struct shell *shell, uint64_t size, struct buffer *data)
{
    for (struct text line; buffer_length(data) < size;) {
        if (prompt_read(shell->prompt, "text", &line) != PROMPT_LINE)
            return report_error(shell, "the text is shorter than its size, so nothing was sent");
        buffer_add_text(data, line);
        if (buffer_length(data) < size)
            buffer_add_string(data, "\n");
    }
    if (data->failed)
        out_of_memory();
    return buffer_length(data) == size ||
           report_error(shell, "the text is longer than its size, so nothing was sent");
}

/* For the other commands that carry data. In place of the size, the user types either the data
 * itself, or a size and then the data on the next lines. False if nothing was sent. */
static bool queue_with_data(struct shell *shell, const struct verb *verb, struct text line)
{
    struct client *client = shell->client;
    struct text rest = line;
    uint64_t size;

    for (int i = 0; i <= verb->words_before_size; i++)
        text_take_word(&rest);
    struct text head = text_trim((struct text){line.data, line.length - rest.length}), tags = rest;
    bool sized = number_parse(text_take_word(&tags), UINT32_MAX, &size) &&
                 (tags.length == 0 || strcmp(verb->name, "import-job") == 0);
    char *command = allocated(strndup(line.data, sized ? line.length : head.length));
    struct buffer data = buffer_new(client->output.memory);
    bool valid = !sized || read_data(shell, size, &data);

    if (valid && !client_has(client, verb->since)) {
        valid = report_error(shell, "the server is an old beanstalkd, which lacks this command");
    } else if (valid && sized) {
        client_queue(client, "%s", command);
        client_queue_data(client, buffer_text(&data));
    } else if (valid) {
        client_queue(client, "%s %zu", command, rest.length);
        client_queue_data(client, rest);
    }
    buffer_free(&data);
    free(command);
    return valid;
}

static void print_reply(struct shell *shell, struct reply reply)
{
    escape_print_lines(stdout, reply.line);
    if (reply.body.length > 0)
        escape_print_lines(stdout, reply.body);
    if (text_skip(&reply.line, "USING ") && name_is_valid(reply.line))
        name_copy(shell->tube, reply.line);
    if (reply_refusal(&reply) && !text_is(reply.word, "DRAINING"))
        shell->status = EXIT_FAILURE;
}

static void run_line(struct shell *shell, struct text line)
{
    struct client *client = shell->client;
    struct text arguments = line, verb = text_take_word(&arguments);
    const struct verb *known = verb_find(verb);
    bool chooses_tube = text_is(verb, "use") || text_is(verb, "watch") || text_is(verb, "ignore");
    struct reply reply;

    if (text_is(verb, "put")) {
        if (!queue_put(shell, arguments))
            return;
    } else if (has_line_break(line)) {
        report_error(shell,
                     "a command cannot hold a CR or a NUL: use UTF-8, with LF or CRLF line ends");
        return;
    } else if (known && known->words_before_size > 0) {
        if (!queue_with_data(shell, known, line))
            return;
    } else {
        client_queue(client, "%.*s", TEXT_ARGS(text_trim(line)));
    }
    if (text_starts_with(verb, text_of("reserve")))
        client->timeout = NEVER;
    for (uint64_t replies = 1; replies > 0 && client_read(client, &reply); replies--) {
        print_reply(shell, reply);
        if (chooses_tube && reply_refusal(&reply) && !prompt_is_interactive(shell->prompt))
            client_fail(client, "stopped, since the next commands would act on the wrong tube");
        if (text_is(reply.word, "RESERVED_BATCH"))
            replies += reply.number;
    }
    client->timeout = client->endpoint->timeout;
}

/* False if the shell cannot go on. */
static bool recover(struct shell *shell)
{
    struct client *client = shell->client;

    if (!client_failed(client))
        return true;
    report_error(shell, client->error);
    if (!prompt_is_interactive(shell->prompt))
        return false;
    name_copy(shell->tube, text_of("default"));
    if (client_open(client))
        log_line("this is a new connection: it uses and watches default, and holds no job");
    return true;
}

/* Its only effect is to interrupt a wait. */
static void on_interrupt(int signal)
{
}

static void run_lines(struct shell *shell)
{
    struct text line;

    for (enum prompt_result result;
         (result = prompt_read(shell->prompt, shell->tube, &line)) != PROMPT_END;) {
        if (result == PROMPT_INTERRUPTED || text_trim(line).length == 0)
            continue;
        while (text_skip(&line, " "))
            continue;
        if (text_is(text_trim(line), "quit") || text_is(text_trim(line), "exit"))
            return;
        if (!text_starts_with(line, text_of("auth")))
            prompt_remember(shell->prompt, line);
        run_line(shell, line);
        flush_output();
        if (!recover(shell))
            return;
    }
}

int command_shell(struct ctl *ctl, char **operands)
{
    struct shell shell = {.client = ctl_connect(ctl), .tube = "default"};

    shell.prompt = prompt_open(shell.client);
    bool interactive = prompt_is_interactive(shell.prompt);
    if (interactive) {
        sigaction(SIGINT, &(struct sigaction){.sa_handler = on_interrupt}, NULL);
        printf("Connected to %s. Tab completes, 'put BODY' adds a job, Ctrl-D leaves.\n",
               ctl->endpoint.name);
    }
    run_lines(&shell);
    prompt_close(shell.prompt);
    return interactive ? EXIT_SUCCESS : shell.status;
}
