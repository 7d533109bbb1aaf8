/* The engine's side of groups.
 *
 * The deletion of a group's last member is all that the log needs to know: a job that waits for a
 * group with no members is due to be freed, before a restart or after it. The freeing is then done
 * in slices. A failure goes the other way round. The waiting jobs are buried first, and only then
 * is the member deleted, so a crash in between can never let one of them run. */
#pragma once

#include "engine/group.h"
#include "tags.h"

bool group_table_open(struct engine *engine);
/* Every job must be gone. Also takes a table that did not open. */
void group_table_close(struct engine *engine);

/* For tags_attach. A put does not wait for a group that has no members. */
enum result group_attach(struct engine *engine, struct job_tags *tags,
                         const struct tag_names *names);
/* Each is harmless if there is nothing to undo. */
void group_stop_waiting(struct engine *engine, struct job_tags *tags);
void group_leave(struct engine *engine, struct job_tags *tags);

/* Frees a slice of the jobs that wait for groups which are done. */
void group_free_waiters(struct engine *engine);

/* To be called until it returns RESULT_OK, before a job is deleted unfinished. Each call that
 * returns RESULT_PENDING has buried one job that waits for its group. */
enum result group_fail(struct engine *engine, const struct job *member);
