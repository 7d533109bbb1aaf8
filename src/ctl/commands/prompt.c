/* The shell's line editor, on libedit: history and completion. */
#include "prompt.h"

#include "../client/policies.h"
#include "../client/tubes.h"
#include "../util/fail.h"
#include "../util/lines.h"
#include "verbs.h"

#include <errno.h>
#include <histedit.h>
#include <stdlib.h>
#include <unistd.h>

enum { HISTORY_LINES = 1000, CHOICES_SHOWN = 60, LINE_WIDTH = 78 };

struct prompt {
    struct client *client;
    EditLine *editor; /* NULL without a terminal */
    History *history;
    char *history_file; /* or NULL */
    char label[NAME_MAX_LENGTH + 8];
    char *line; /* without a terminal */
    size_t capacity;
};

static struct prompt *prompt_of(EditLine *editor)
{
    void *prompt;
    el_get(editor, EL_CLIENTDATA, &prompt);
    return prompt;
}

static char *label_of(EditLine *editor)
{
    return prompt_of(editor)->label;
}

/* Leaves only the last word in `typed`, and returns the kind of word that belongs there, as a
 * letter from verbs.h. */
static char kind_of_last_word(struct text *typed)
{
    struct text first = text_take_until(typed, ' ');
    size_t position = 0;

    if (!text_skip(typed, " ")) {
        *typed = first;
        return 'c';
    }
    for (; memchr(typed->data, ' ', typed->length); position++)
        text_take_word(typed);
    const struct verb *verb = verb_find(first);
    if (!verb || position >= strlen(verb->arguments))
        return '-';
    return verb->arguments[position];
}

static json_t *words_of_kind(struct client *client, char kind)
{
    if (kind == 'm')
        return json_pack("[s, s]", "merge", "replace");
    if (kind == 'r')
        return json_pack("[s, s, s]", "fifo", "weighted", "weighted-fair");
    json_t *words = allocated(json_array());
    struct tubes tubes = kind == 't' ? tubes_list(client) : (struct tubes){0};
    for (size_t i = 0; i < tubes.count; i++)
        json_array_append_new(words, json_string(tubes.names[i]));
    tubes_free(&tubes);
    for (const struct policy_key *key = policy_keys; kind == 'p' && key->name; key++)
        json_array_append_new(words, json_string(key->name));
    for (enum state state = 0; kind == 's' && state < STATE_COUNT; state++)
        json_array_append_new(words, json_string(state_names[state]));
    for (const struct verb *verb = verbs; kind == 'c' && verb->name; verb++) {
        if (client_has(client, verb->since))
            json_array_append_new(words, json_string(verb->name));
    }
    return words;
}

static void print_choices(const json_t *choices)
{
    size_t count = json_array_size(choices), column = LINE_WIDTH;

    for (size_t i = 0; i < count && i < CHOICES_SHOWN; i++) {
        const char *choice = json_string_value(json_array_get(choices, i));
        bool fits = column + strlen(choice) < LINE_WIDTH;
        column = (fits ? column : 0) + (size_t)printf("%s%s", fits ? "  " : "\n", choice);
    }
    if (count > CHOICES_SHOWN)
        printf("\nand %zu more", count - CHOICES_SHOWN);
    putchar('\n');
}

/* Adds what all the choices have in common, or else lists them. */
static unsigned char offer(EditLine *editor, const json_t *choices, size_t typed)
{
    char common[NAME_MAX_LENGTH + 2];

    if (json_array_size(choices) == 0)
        return CC_ERROR;
    snprintf(common, sizeof common, "%s ", json_string_value(json_array_get(choices, 0)));
    for (size_t i = 1; i < json_array_size(choices); i++) {
        const char *choice = json_string_value(json_array_get(choices, i));
        size_t same = 0;
        while (common[same] && common[same] == choice[same])
            same++;
        common[same] = '\0';
    }
    if (common[typed]) {
        el_insertstr(editor, common + typed);
        return CC_REFRESH;
    }
    print_choices(choices);
    return CC_REDISPLAY;
}

static unsigned char complete(EditLine *editor, int key)
{
    const LineInfo *line = el_line(editor);
    struct text typed = {line->buffer, (size_t)(line->cursor - line->buffer)};
    json_t *words = words_of_kind(prompt_of(editor)->client, kind_of_last_word(&typed));
    json_t *choices = allocated(json_array()), *word;
    size_t i;

    json_array_foreach (words, i, word) {
        if (text_starts_with(text_of(json_string_value(word)), typed))
            json_array_append(choices, word);
    }
    unsigned char result = offer(editor, choices, typed.length);
    json_decref(choices);
    json_decref(words);
    return result;
}

static void start_editor(struct prompt *prompt)
{
    const char *home = getenv("HOME");
    EditLine *editor = prompt->editor = allocated(el_init("beanstalkctl", stdin, stdout, stderr));
    HistEvent event;

    prompt->history = allocated(history_init());
    history(prompt->history, &event, H_SETSIZE, HISTORY_LINES);
    history(prompt->history, &event, H_SETUNIQUE, 1);
    if (home && asprintf(&prompt->history_file, "%s/.beanstalkctl_history", home) < 0)
        out_of_memory();
    if (home)
        history(prompt->history, &event, H_LOAD, prompt->history_file);

    el_set(editor, EL_CLIENTDATA, prompt);
    el_set(editor, EL_EDITOR, "emacs");
    el_set(editor, EL_SIGNAL, 1);
    el_set(editor, EL_PROMPT, label_of);
    el_set(editor, EL_HIST, history, prompt->history);
    el_set(editor, EL_ADDFN, "complete", "Complete a word", complete);
    el_set(editor, EL_BIND, "^I", "complete", NULL);
    el_set(editor, EL_BIND, "^R", "em-inc-search-prev", NULL);
    el_set(editor, EL_BIND, "^W", "ed-delete-prev-word", NULL);
    el_source(editor, NULL);
}

struct prompt *prompt_open(struct client *client)
{
    struct prompt *prompt = allocated(calloc(1, sizeof *prompt));

    prompt->client = client;
    if (isatty(STDIN_FILENO) && isatty(STDOUT_FILENO))
        start_editor(prompt);
    return prompt;
}

void prompt_close(struct prompt *prompt)
{
    if (prompt->editor) {
        el_end(prompt->editor);
        history_end(prompt->history);
    }
    free(prompt->history_file);
    free(prompt->line);
    free(prompt);
}

bool prompt_is_interactive(const struct prompt *prompt)
{
    return prompt->editor != NULL;
}

enum prompt_result prompt_read(struct prompt *prompt, const char *label, struct text *line)
{
    if (prompt->editor) {
        int count;
        snprintf(prompt->label, sizeof prompt->label, "%s> ", label);
        const char *typed = el_gets(prompt->editor, &count);
        if (!typed) {
            bool interrupted = count < 0 && errno == EINTR;
            putchar('\n');
            return interrupted ? PROMPT_INTERRUPTED : PROMPT_END;
        }
        *line = text_of(typed);
    } else {
        ssize_t length = getline(&prompt->line, &prompt->capacity, stdin);
        if (ferror(stdin))
            fail("cannot read the input: %s", error_text(errno));
        if (length < 0)
            return PROMPT_END;
        *line = (struct text){prompt->line, (size_t)length};
        text_skip(line, BYTE_ORDER_MARK);
    }
    for (const char *ending = "\n\r"; *ending; ending++)
        line->length -= line->length > 0 && line->data[line->length - 1] == *ending;
    return PROMPT_LINE;
}

void prompt_remember(struct prompt *prompt, struct text line)
{
    HistEvent event;

    if (!prompt->editor)
        return;
    char *copy = allocated(strndup(line.data, line.length));
    history(prompt->history, &event, H_ENTER, copy);
    if (prompt->history_file)
        history(prompt->history, &event, H_SAVE, prompt->history_file);
    free(copy);
}
