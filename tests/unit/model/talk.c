/* Sending commands to the server, and comparing its replies with what the model expects. */
#include "model.h"

#include <stdio.h>
#include <stdlib.h>

void model_send(struct model *model, struct model_client *client, const char *format, ...)
{
    char line[1024];
    va_list arguments;

    va_start(arguments, format);
    vsnprintf(line, sizeof line, format, arguments);
    va_end(arguments);
    buffer_printf(&model->story, "%.9f %" PRIu64 ": %s\n", SECONDS(model->now - CLOCK_ORIGIN),
                  client->id, line);
    buffer_printf(&client->peer->input, "%s\r\n", line);
    sim_settle(&model->sim);
    if (!test_starts_with(model_heard(client), "OK "))
        buffer_add_text(&model->story, buffer_text(&client->peer->heard));
}

static const char *string_of(struct buffer *buffer)
{
    *buffer_reserve(buffer, 1) = '\0';
    return buffer_text(buffer).data;
}

const char *model_heard(struct model_client *client)
{
    return string_of(&client->peer->heard);
}

uint64_t model_heard_number(struct model_client *client, const char *word, unsigned n)
{
    const char *at = strstr(model_heard(client), word);
    for (; at && n > 0; n--)
        at = strstr(at + 1, word);
    return at ? strtoull(at + strlen(word), NULL, 10) : 0;
}

void model_fail(struct model *model, const char *format, ...)
{
    FORMATTED(message, format);
    const char *path = test_format("%s/story", test_directory());
    FILE *file = fopen(path, "w");

    ck_assert(file && fputs(string_of(&model->story), file) >= 0 && fclose(file) == 0);
    ck_abort_msg("at %.9f, after the commands in %s:\n%s", SECONDS(model->now - CLOCK_ORIGIN), path,
                 message);
    abort();
}

void model_compare(struct model *model, struct model_client *client)
{
    const char *got = model_heard(client), *wanted = string_of(&client->expected);
    const char *reply = got;

    while (*got || *wanted) {
        if (*wanted == '?') {
            got += strcspn(got, wanted[1] == ' ' ? " " : "\r\n");
            wanted++;
        } else if (*got++ != *wanted++) {
            model_fail(model, "client %" PRIu64 " heard\n%.*s[%.60s]\ninstead of [%.60s]",
                       client->id, (int)min(got - 1 - reply, 1500), reply, got - 1, wanted - 1);
        } else if (got[-1] == '\n' && test_starts_with(got, "OK ")) {
            reply = got;
        }
    }
    buffer_consume(&client->peer->heard, buffer_length(&client->peer->heard));
    buffer_consume(&client->expected, buffer_length(&client->expected));
}

const char *model_remembered_id(const struct model_remembered_key *remembered)
{
    return remembered->job_id ? test_format("%" PRIu64, remembered->job_id) : "?";
}

bool model_found(const struct action *action, bool is_found)
{
    if (!is_found)
        REPLY("NOT_FOUND\r\n");
    return is_found;
}

void model_show(struct model_client *client, const char *word, const struct model_job *job)
{
    buffer_printf(&client->expected, "%s %" PRIu64 " 1\r\n%c\r\n", word, job->id, job->body);
}

void model_add_item(struct model_items *items, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(items->texts[items->count++], sizeof *items->texts, format, arguments);
    va_end(arguments);
}

/* An item that is not there comes last. */
static size_t position_of(const char *reply, const char *item)
{
    const char *at = memmem(reply, strlen(reply), item, strcspn(item, "?"));
    return at ? (size_t)(at - reply) : strlen(reply);
}

void model_expect_items(struct model_client *client, const char *heading,
                        const struct model_items *items)
{
    const char *reply = model_heard(client);
    bool is_done[MODEL_RULES * POLICY_KEY_COUNT] = {0};

    buffer_printf(&client->expected, "OK ?\r\n---\n%s", heading);
    if (*heading)
        buffer_add_string(&client->expected, items->count > 0 ? "\n" : " ");
    for (int n = 0; n < items->count; n++) {
        int next = -1;
        for (int i = 0; i < items->count; i++) {
            if (!is_done[i] && (next < 0 || position_of(reply, items->texts[i]) <
                                                position_of(reply, items->texts[next])))
                next = i;
        }
        is_done[next] = true;
        buffer_add_string(&client->expected, items->texts[next]);
    }
    buffer_add_string(&client->expected, items->count > 0 ? "\r\n" : "[]\n\r\n");
}
