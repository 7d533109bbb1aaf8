/* The restore command. The loader sends the jobs and keys, and settings.c the policies and pauses.
 * This file hands them the lines, and tells whether the input was a whole dump. */
#include "record.h"
#include "settings.h"

/* The most that JSON spends on one byte of a body or a note, and on the rest of a record. */
enum { ESCAPE_LENGTH = 6, RECORD_OVERHEAD = 4096 };

struct restore {
    struct loader loader;
    struct settings settings;
    uint64_t begin_line; /* of the dump whose end has not come yet, or 0 */
    bool empty;
};

static void check_dump_ended(struct restore *restore)
{
    if (restore->begin_line > 0)
        loader_report(&restore->loader, restore->begin_line,
                      "the dump that begins here is incomplete",
                      "its last line is missing, so it was cut short or it failed");
}

static void restore_record(struct restore *restore, struct record *record)
{
    struct loader *loader = &restore->loader;
    struct job *job = &record->job;

    if (record->kind == RECORD_JOB) {
        /* Frameworks count each reservation as a try, and this one never finished. */
        if (job->state == STATE_RESERVED && job_has(job, DETAIL_RESERVES))
            job_set_number(job, DETAIL_RESERVES, job->details[DETAIL_RESERVES].number - 1);
        settings_flush(&restore->settings);
        loader_put(loader, job);
    } else if (record->kind == RECORD_TUBE) {
        if (record->duration > 0)
            settings_add_pause(&restore->settings, job->tube, record->duration);
        if (record->policy)
            settings_add_policy(&restore->settings, job->tube, record->policy);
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
        line = text_trim(line);
        if (line.length == 0)
            continue;
        restore->empty = false;
        if (record_read(record, line)) {
            restore_record(restore, record);
            continue;
        }
        loader_reject(loader, record->error);
        /* Going on would restore only those lines that happen to be whole records. */
        loader->stopped |= record->spans_lines;
    }
    if (loader->stopped || loader->lines.error)
        return;
    check_dump_ended(restore);
    if (restore->empty && loader->failures == 0)
        loader_report(&restore->loader, 1, "the dump is incomplete",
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
    struct restore restore = {.loader = loader_new(ctl, line_limit), .empty = true};
    struct record record = record_new(&ctl->memory);

    restore.loader.importing = true;
    restore.loader.prints_ids = ctl_given(ctl, OPTION_PRINT_IDS);
    restore.loader.highest_id = highest_id;
    restore.settings = settings_new(&restore.loader, ctl_given(ctl, OPTION_YES));
    restore_lines(&restore, &record);
    settings_finish(&restore.settings);
    record_free(&record);
    return loader_finish(&restore.loader, ctl, "restored");
}
