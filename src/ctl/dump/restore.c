/* The restore command. The loader sends the jobs and keys; this file adds policies and pauses, and
 * tells whether the input was a whole dump.
 *
 * A policy is set when its line is read, so that a limit such as max-reserved is in force before
 * workers see the jobs that follow. Only what would refuse those jobs waits for the end. */
#include "../client/policies.h"
#include "../commands/loader.h"
#include "../util/fail.h"
#include "base/log.h"
#include "record.h"

#include <inttypes.h>

/* The most that JSON spends on one byte of a body or a note, and on the rest of a record. */
enum { ESCAPE_LENGTH = 6, RECORD_OVERHEAD = 4096 };

struct restore {
    const struct ctl *ctl;
    struct loader loader;
    json_t *later;       /* settings for the end: objects of a tube, line, policy and pause */
    uint64_t begin_line; /* of the dump whose end has not come yet, or 0 */
    bool empty;
};

static void report(struct restore *restore, uint64_t line, const char *what, const char *why)
{
    progress_clear(&restore->loader.progress);
    log_line("line %" PRIu64 ": %s: %s", line, what, why);
    restore->loader.failures++;
}

static void keep_for_later(struct restore *restore, const char *tube, json_t *policy, nanos pause)
{
    json_array_append_new(restore->later,
                          allocated(json_pack("{s:s, s:I, s:o*, s:o}", "tube", tube, "line",
                                              (json_int_t)restore->loader.lines.number, "policy",
                                              policy, "pause", json_seconds(pause))));
}

static bool check_policy(struct client *client, struct policy_change *change)
{
    if (!policy_check(client, change))
        return false;
    uint64_t deletes = (uint64_t)json_count(change->effect, "deletes");
    json_decref(change->effect);
    snprintf(change->error, sizeof change->error,
             "its ttl deletes %" PRIu64 " waiting job%s, which needs --yes", deletes,
             plural(deletes));
    return deletes == 0 || change->may_delete;
}

/* Takes the keys that would refuse or drop the dump's own jobs out of the policy. */
static json_t *take_late_keys(const struct client *client, json_t *policy)
{
    static const char *const keys[] = {"max-jobs", "unique"};
    json_t *late = allocated(json_object());

    /* `unique` does not apply to import-job. */
    for (int i = 0; i < (client_has(client, SERVER_2_1) ? 1 : 2); i++) {
        if (json_object_set(late, keys[i], json_object_get(policy, keys[i])) == 0)
            json_object_del(policy, keys[i]);
    }
    return late;
}

static void restore_policy(struct restore *restore, const char *tube, json_t *policy)
{
    struct client *client = restore->loader.client;
    struct policy_change change = {
        .tube = tube, .policy = policy, .may_delete = ctl_given(restore->ctl, OPTION_YES)};

    loader_sync(&restore->loader);
    bool done = check_policy(client, &change);
    json_t *late = take_late_keys(client, policy);
    done = done && (json_object_size(policy) == 0 || policy_set(client, &change));
    if (!done)
        report(restore, restore->loader.lines.number, "cannot set the policy", change.error);
    else if (json_object_size(late) > 0)
        keep_for_later(restore, tube, json_incref(late), 0);
    json_decref(late);
}

static void restore_tube(struct restore *restore, const struct record *record)
{
    struct loader *loader = &restore->loader;
    const char *tube = record->job.tube;

    /* A pause starts at once, to keep workers off the jobs, and again at the end, since an older
     * server forgets the pause of an empty tube. */
    if (record->duration > 0) {
        loader_pause(loader, tube, record->duration);
        keep_for_later(restore, tube, NULL, record->duration);
    }
    if (!record->policy)
        return;
    if (client_has(loader->client, SERVER_2_0))
        restore_policy(restore, tube, record->policy);
    else
        loader_reject(loader, "the server is an old beanstalkd, which lacks policies");
}

static void apply_later_settings(struct restore *restore)
{
    struct loader *loader = &restore->loader;
    json_t *settings;
    size_t i;

    json_array_foreach (restore->later, i, settings) {
        struct policy_change change = {.tube = json_name(settings, "tube"),
                                       .policy = json_object_get(settings, "policy")};
        if (change.policy && !client_failed(loader->client) && !policy_set(loader->client, &change))
            report(restore, (uint64_t)json_count(settings, "line"), "cannot set the policy",
                   change.error);
    }
    json_array_foreach (restore->later, i, settings) {
        nanos pause = json_duration(json_object_get(settings, "pause"));
        if (pause > 0)
            loader_pause(loader, json_name(settings, "tube"), pause);
    }
}

static void check_dump_ended(struct restore *restore)
{
    if (restore->begin_line > 0)
        report(restore, restore->begin_line, "the dump that begins here is incomplete",
               "its last line is missing, so it was cut short or it failed");
}

static void restore_record(struct restore *restore, struct record *record)
{
    struct loader *loader = &restore->loader;
    struct job *job = &record->job;

    if (record->kind == RECORD_JOB) {
        /* Frameworks count reservations as tries, and the dump cut this one short. */
        if (job->state == STATE_RESERVED && job_has(job, DETAIL_RESERVES))
            job_set_number(job, DETAIL_RESERVES, job->details[DETAIL_RESERVES].number - 1);
        loader_put(loader, job);
    } else if (record->kind == RECORD_TUBE) {
        restore_tube(restore, record);
    } else if (record->kind == RECORD_KEY) {
        loader_remember_key(loader, job->tube, record->key, record->duration);
    } else if (record->kind == RECORD_BEGIN) {
        check_dump_ended(restore);
        restore->begin_line = loader->lines.number;
    } else if (record->kind == RECORD_END) {
        restore->begin_line = 0;
    }
}

static void restore_lines(struct restore *restore, struct record *record)
{
    struct loader *loader = &restore->loader;

    for (struct text line; loader_next_line(loader, &line);) {
        /* Dumps that were joined may each have a byte-order mark. */
        text_skip(&line, "\xef\xbb\xbf");
        line = text_trim(line);
        if (line.length == 0)
            continue;
        restore->empty = false;
        if (record_read(record, line)) {
            restore_record(restore, record);
            continue;
        }
        loader_reject(loader, record->error);
        /* Some lines of such a file would pass for records, and others would not. */
        loader->stopped |= record->spans_lines;
    }
    if (loader->stopped || loader->lines.error)
        return;
    check_dump_ended(restore);
    if (restore->empty && loader->failures == 0)
        report(restore, 1, "the dump is incomplete",
               "the input is empty, as after a dump that failed");
}

int command_restore(struct ctl *ctl, char **operands)
{
    if (ctl_given(ctl, OPTION_PRINT_IDS))
        options_allow(&ctl->options, ~TAKES(JSON), "--print-ids");
    struct client *client = ctl_connect(ctl);
    /* Only on 2.0, which lacks import-job, can `unique` drop a job. */
    uint64_t highest_id = client->server.version == SERVER_2_0 ? job_highest_id(client) : 0;
    size_t line_limit = (client->server.max_job_size + NOTE_MAX) * ESCAPE_LENGTH + RECORD_OVERHEAD;
    struct restore restore = {.ctl = ctl,
                              .loader = loader_new(ctl, line_limit),
                              .later = allocated(json_array()),
                              .empty = true};
    struct record record = record_new(&ctl->memory);

    restore.loader.importing = true;
    restore.loader.prints_ids = ctl_given(ctl, OPTION_PRINT_IDS);
    restore.loader.highest_id = highest_id;
    restore_lines(&restore, &record);
    apply_later_settings(&restore);
    json_decref(restore.later);
    record_free(&record);
    return loader_finish(&restore.loader, ctl, "restored");
}
