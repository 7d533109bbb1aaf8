/* The restore command. */
#include "../commands/commands.h"
#include "../commands/loader.h"
#include "../commands/policy.h"
#include "../util/fail.h"
#include "base/log.h"
#include "record.h"

#include <stdlib.h>

/* The most that JSON spends on one byte of a body, and on the rest of a record. */
enum { ESCAPE_LENGTH = 6, RECORD_OVERHEAD = 4096 };

/* Policies wait for the end, so that limits and `unique` drop no job. A pause starts at once, to
 * keep workers off the jobs, and again at the end, in case its tube was still empty and lapsed. */
static void keep_for_later(struct loader *loader, const struct record *record, json_t *later)
{
    if (record->policy && !loader->client->server.extended) {
        loader_reject(loader, "the server is an old beanstalkd, which lacks policies");
        return;
    }
    if (record->pause > 0)
        loader_pause(loader, record->job.tube, record->pause);
    json_array_append_new(
        later, allocated(json_pack("{s:s, s:o, s:O*, s:I}", "tube", record->job.tube, "pause",
                                   json_seconds(record->pause), "policy", record->policy, "line",
                                   (json_int_t)loader->lines.number)));
}

static void apply_policy(struct loader *loader, const json_t *settings)
{
    const char *tube = json_name(settings, "tube"), *key;
    json_t *value;

    json_object_foreach (json_object_get(settings, "policy"), key, value) {
        char word[POLICY_WORD_SIZE];
        struct reply reply;
        policy_word(key, value, word);
        client_queue(loader->client, "set-policy %s %s %s", tube, key, word);
        if (client_read_is(loader->client, &reply, "POLICY_SET") || client_failed(loader->client))
            continue;
        const char *why = reply_refusal(&reply);
        progress_clear(&loader->progress);
        log_line("line %" JSON_INTEGER_FORMAT ": cannot set %s: %s", json_count(settings, "line"),
                 key, why ? why : "the server refused");
        loader->failures++;
    }
}

static void apply_settings(struct loader *loader, const json_t *later)
{
    for (size_t i = 0; i < json_array_size(later); i++)
        apply_policy(loader, json_array_get(later, i));
    for (size_t i = 0; i < json_array_size(later); i++) {
        const json_t *settings = json_array_get(later, i);
        nanos pause = json_duration(json_object_get(settings, "pause"));
        if (pause > 0)
            loader_pause(loader, json_name(settings, "tube"), pause);
    }
}

int command_restore(struct ctl *ctl, char **operands)
{
    struct client *client = ctl_connect(ctl);
    uint64_t highest_id = client->server.extended ? job_highest_id(client) : 0;
    struct loader loader =
        loader_new(ctl, client->server.max_job_size * ESCAPE_LENGTH + RECORD_OVERHEAD);
    struct record record = record_new(&ctl->memory);
    json_t *later = allocated(json_array());

    loader.refuses_copies = true;
    loader.highest_id = highest_id;
    for (struct text line; loader_next_line(&loader, &line);) {
        /* Dumps that were joined may each have a byte-order mark. */
        text_skip(&line, "\xef\xbb\xbf");
        line = text_trim(line);
        if (line.length == 0)
            continue;
        if (!record_read(&record, line))
            loader_reject(&loader, record.error);
        else if (record.kind == RECORD_JOB)
            loader_put(&loader, &record.job);
        else
            keep_for_later(&loader, &record, later);
    }
    apply_settings(&loader, later);
    json_decref(later);
    record_free(&record);
    return loader_finish(&loader, ctl, "restored");
}
