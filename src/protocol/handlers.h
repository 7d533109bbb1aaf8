/* The commands' handlers, by file. Each gets valid arguments, and its whole body if it has one. It
 * writes exactly one reply: now, in slices, or through the engine's events. */
#pragma once

#include "reply.h"
#include "request.h"

typedef void handler(struct session *session, const struct request *request);

/* put.c */
handler run_put, run_import_job, run_import_key;
bool put_accepts_tags(struct text tags);
bool import_accepts_tags(struct text tags);

/* work.c */
handler run_use, run_watch, run_ignore, run_reserve_mode;
handler run_reserve, run_reserve_batch, run_reserve_job;
handler run_delete, run_delete_batch, run_release, run_bury, run_touch, run_annotate_job;
bool work_accepts_ids(struct text ids);
void work_answer_reserve(struct session *session, enum result result, struct job_batch batch);

/* inspect.c */
handler run_peek, run_peek_ready, run_peek_delayed, run_peek_buried;
handler run_list_tubes, run_list_tube_used, run_list_tubes_watched;

/* jobs.c */
handler run_stats_job, run_describe_job, run_find_jobs, run_scan_jobs;

/* listings.c */
handler run_list_lanes, run_stats_group, run_list_groups, run_scan_keys;

/* stats.c */
handler run_stats, run_stats_tube;

/* operate.c */
handler run_kick, run_kick_job, run_kick_tube, run_move_job, run_move_jobs, run_flush_tube;
handler run_retry_job, run_retry_jobs, run_pause_tube, run_drain, run_undrain;
void operate_answer_task(struct session *session, enum result result, uint64_t count);

/* policies.c */
handler run_set_policy, run_check_policy, run_set_policies, run_check_policies;
handler run_stats_policy, run_list_policies;
void policies_answer(struct session *session, enum result result,
                     const struct policy_change *change);

/* connections.c */
handler run_quit, run_auth, run_list_connections, run_close_connection;
void connections_answer_auth(struct session *session, enum role role);

/* servers.c */
handler run_list_servers, run_handover;

/* help.c */
handler run_help;

static inline struct engine *engine_of(const struct session *session)
{
    return session->service->engine;
}

/* The tube that the first argument names; or NULL, having answered NOT_FOUND. */
static inline struct tube *named_tube(struct session *session, const struct request *request)
{
    struct tube *tube = tube_find(engine_of(session), request->arguments[0].text);
    if (!tube)
        reply_failure(session, RESULT_NOT_FOUND);
    return tube;
}
