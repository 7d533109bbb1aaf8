/* The shell command: sends typed lines to the server, and prints the replies. */
#include "../client/job.h"
#include "../client/request.h"
#include "../display/escape.h"
#include "../util/fail.h"
#include "base/log.h"
#include "commands.h"
#include "prompt.h"

#include <ctype.h>
#include <signal.h>
#include <stdlib.h>

#define PUT_USAGE                                                                                  \
    "usage: put [PRI DELAY TTR] BODY, or put PRI DELAY TTR with the body on the next line"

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

/* Drops the protocol's own ending of a put line, if that is all there is: a size, which need not
 * be right, and perhaps a key. */
static void take_size_and_key(struct text *arguments, char key[static KEY_SIZE])
{
    struct text rest = *arguments;
    uint64_t size;

    if (number_parse(text_take_word(&rest), UINT32_MAX, &size) &&
        (rest.length == 0 || text_skip(&rest, "idp:"))) {
        snprintf(key, KEY_SIZE, "%.*s", TEXT_ARGS(rest));
        arguments->length = 0;
    }
}

/* False if nothing was sent. */
static bool queue_put(struct shell *shell, struct text arguments)
{
    struct job job = {.priority = DEFAULT_PRIORITY, .ttr = DEFAULT_TTR};
    char key[KEY_SIZE] = "";
    bool valid = true;

    if (starts_with_settings(arguments)) {
        valid = read_settings(arguments, &job);
        for (int i = 0; i < 3; i++)
            text_take_word(&arguments);
        take_size_and_key(&arguments, key);
    }
    /* Even a bad put takes its body, which must not be run as a command. */
    job.body = arguments;
    if (job.body.length == 0 && prompt_read(shell->prompt, "body", &job.body) != PROMPT_LINE)
        return report_error(shell, "no body, so no job");
    if (!valid)
        return report_error(shell, PUT_USAGE);
    if (key[0] && !shell->client->server.extended)
        return report_error(shell, "the server is an old beanstalkd, which lacks keys");
    job_queue_put(shell->client, &job, key[0] ? key : NULL);
    return true;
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

static bool has_line_break(struct text line)
{
    return memchr(line.data, '\r', line.length) || memchr(line.data, '\n', line.length) ||
           memchr(line.data, '\0', line.length);
}

static void run_line(struct shell *shell, struct text line)
{
    struct client *client = shell->client;
    struct text arguments = line, verb = text_take_word(&arguments);
    struct reply reply;

    if (text_is(verb, "put")) {
        if (!queue_put(shell, arguments))
            return;
    } else if (has_line_break(line)) {
        report_error(shell, "a command cannot hold a line break or a NUL");
        return;
    } else {
        client_queue(client, "%.*s", TEXT_ARGS(text_trim(line)));
    }
    if (text_starts_with(verb, text_of("reserve")))
        client->timeout = NEVER;
    if (client_read(client, &reply))
        print_reply(shell, reply);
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
