#include "policy_file.h"

#include "base/log.h"
#include "net/text_file.h"
#include "protocol/policy_text.h"

#include <inttypes.h>

/* `reason` is NULL if it has been logged already. */
static void fail(struct policy_file *file, enum result result, uint32_t line, const char *reason)
{
    file->result = result;
    if (result == RESULT_NO_ROOM)
        log_line("cannot apply %s: the memory is full; send SIGHUP once there is room", file->path);
    else if (reason && line > 0)
        log_line("%s, line %" PRIu32 ": %s", file->path, line, reason);
    else if (reason)
        log_line("%s: %s", file->path, reason);
    if (file->is_reloading)
        log_line("kept the old policies");
}

static void on_ended(void *owner, enum result result, const struct policy_change *change)
{
    struct policy_file *file = owner;
    const struct policy_outcome *outcome = policy_change_outcome(change);

    file->result = result;
    if (result != RESULT_OK)
        fail(file, result, outcome->error.line, outcome->error.reason);
    else if (!file->is_quiet)
        log_line("applied the policies in %s; tubes and patterns changed: %zu", file->path,
                 outcome->rule_count);
}

static void submit(struct policy_file *file)
{
    struct text_file contents;

    if (!text_file_read(&contents, file->path, TEXT_FILE_NOT_UTF8)) {
        fail(file, RESULT_REFUSED, 0, NULL);
        return;
    }
    struct policy_change *change = policy_change_new(file->engine, POLICY_FILE);
    bool has_room = change && policy_change_set_text(file->engine, change, contents.text,
                                                     policy_text_parse_line);
    text_file_free(&contents);

    if (has_room) {
        file->result = RESULT_PENDING;
        policy_change_submit(file->engine, change, on_ended, file);
        return;
    }
    if (change)
        policy_change_free(file->engine, change);
    fail(file, RESULT_NO_ROOM, 0, NULL);
}

enum result policy_file_load(struct policy_file *file)
{
    if (!file->path)
        return RESULT_OK;
    file->engine->now = clock_now();
    submit(file);
    policy_change_hurry(file->engine);
    return file->result;
}

void policy_file_reload(struct policy_file *file)
{
    if (!file->path)
        return;
    file->is_reloading = true;
    file->engine->now = clock_now();
    submit(file);
}
