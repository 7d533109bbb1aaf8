/* To add a command: an id in command.h, a row here, and a handler. */
#include "handlers.h"

/* clang-format off */
#define ID       {ARGUMENT_U64, false, "<id>"}
#define PRIORITY {ARGUMENT_U32, false, "<pri>"}
#define DELAY    {ARGUMENT_SECONDS, false, "<delay>"}
#define BOUND    {ARGUMENT_U64, false, "<bound>"}
#define TUBE     {ARGUMENT_TUBE, false, "<tube>"}
#define STATE    {ARGUMENT_STATE, false, "<state>"}
#define COUNT    {ARGUMENT_PAGE_SIZE, false, "<count>"}
#define CURSOR   {ARGUMENT_U64, true, "<cursor>"}
#define BYTES    {ARGUMENT_BODY_SIZE, false, "<bytes>"}
#define NONE     {ARGUMENT_NONE, false, NULL}

const struct command commands[COMMAND_COUNT] = {
    [COMMAND_PUT] = {TEXT("put"), run_put, ROLE_CLIENT,
        {PRIORITY, DELAY, {ARGUMENT_U32, false, "<ttr>"}, BYTES,
         {ARGUMENT_TAIL, true, "idp:<key>[:<seconds>]"}},
        .summary = "Add a job to the used tube; its body is the next line",
        .flags = COMMAND_ADDS_JOB | COMMAND_ON_USED_TUBE, .max_line = COMMAND_MAX_LINE,
        .accepts_tail = put_accepts_tags},
    [COMMAND_DELETE] = {TEXT("delete"), run_delete, ROLE_CLIENT, {ID},
        .summary = "Remove a job that no other connection holds"},
    [COMMAND_RESERVE] = {TEXT("reserve"), run_reserve, ROLE_CLIENT, {NONE},
        .summary = "Take the next job from the watched tubes, waiting for one",
        .flags = COMMAND_HOLDS_JOBS | COMMAND_ON_WATCHED_TUBES},
    [COMMAND_RESERVE_WITH_TIMEOUT] = {TEXT("reserve-with-timeout"), run_reserve, ROLE_CLIENT,
        {{ARGUMENT_TIMEOUT, false, "<seconds>"}},
        .summary = "The same as reserve, but wait no longer than this",
        .flags = COMMAND_HOLDS_JOBS | COMMAND_ON_WATCHED_TUBES | COMMAND_PADDED},
    [COMMAND_USE] = {TEXT("use"), run_use, ROLE_OBSERVER, {TUBE},
        .summary = "Choose the tube for put, kick and the peek commands",
        .flags = COMMAND_CHOOSES_TUBES},
    [COMMAND_WATCH] = {TEXT("watch"), run_watch, ROLE_CLIENT, {TUBE},
        .summary = "Reserve from this tube too",
        .flags = COMMAND_CHOOSES_TUBES},
    [COMMAND_STATS_JOB] = {TEXT("stats-job"), run_stats_job, ROLE_OBSERVER, {ID},
        .summary = "Show a job's state and history"},
    [COMMAND_LIST_TUBES_WATCHED] = {TEXT("list-tubes-watched"), run_list_tubes_watched,
        ROLE_OBSERVER, {NONE},
        .summary = "List the tubes that this connection watches"},
    [COMMAND_PEEK] = {TEXT("peek"), run_peek, ROLE_OBSERVER, {ID},
        .summary = "Show a job's body"},
    [COMMAND_RELEASE] = {TEXT("release"), run_release, ROLE_CLIENT, {ID, PRIORITY, DELAY},
        .summary = "Give back a job that you hold"},
    [COMMAND_TOUCH] = {TEXT("touch"), run_touch, ROLE_CLIENT, {ID},
        .summary = "Restart the time to run of a job that you hold"},
    [COMMAND_BURY] = {TEXT("bury"), run_bury, ROLE_CLIENT, {ID, PRIORITY},
        .summary = "Set aside a job that you hold, until it is kicked"},
    [COMMAND_IGNORE] = {TEXT("ignore"), run_ignore, ROLE_CLIENT, {TUBE},
        .summary = "Stop watching a tube",
        .flags = COMMAND_CHOOSES_TUBES},
    [COMMAND_RESERVE_JOB] = {TEXT("reserve-job"), run_reserve_job, ROLE_CLIENT, {ID},
        .summary = "Take this job, unless it is reserved",
        .flags = COMMAND_HOLDS_JOBS},
    [COMMAND_PEEK_READY] = {TEXT("peek-ready"), run_peek_ready, ROLE_OBSERVER, {NONE},
        .summary = "Show the used tube's next ready job",
        .flags = COMMAND_ON_USED_TUBE},
    [COMMAND_PEEK_DELAYED] = {TEXT("peek-delayed"), run_peek_delayed, ROLE_OBSERVER, {NONE},
        .summary = "Show the used tube's soonest delayed job",
        .flags = COMMAND_ON_USED_TUBE},
    [COMMAND_PEEK_BURIED] = {TEXT("peek-buried"), run_peek_buried, ROLE_OBSERVER, {NONE},
        .summary = "Show the used tube's first buried job",
        .flags = COMMAND_ON_USED_TUBE},
    [COMMAND_KICK] = {TEXT("kick"), run_kick, ROLE_CLIENT, {{ARGUMENT_BOUND, false, "<bound>"}},
        .summary = "Make the used tube's buried jobs ready, or if it has none its delayed ones",
        .flags = COMMAND_ON_USED_TUBE | COMMAND_PADDED},
    [COMMAND_KICK_JOB] = {TEXT("kick-job"), run_kick_job, ROLE_CLIENT, {ID},
        .summary = "Make a buried or delayed job ready"},
    [COMMAND_PAUSE_TUBE] = {TEXT("pause-tube"), run_pause_tube, ROLE_CLIENT,
        {TUBE, {ARGUMENT_SECONDS, false, "<seconds>"}},
        .summary = "Hand out none of a tube's jobs for a while; 0 ends a pause",
        .flags = COMMAND_AUDITED | COMMAND_PADDED},
    [COMMAND_STATS] = {TEXT("stats"), run_stats, ROLE_OBSERVER, {NONE},
        .summary = "Show the server's statistics"},
    [COMMAND_STATS_TUBE] = {TEXT("stats-tube"), run_stats_tube, ROLE_OBSERVER, {TUBE},
        .summary = "Show a tube's statistics"},
    [COMMAND_LIST_TUBES] = {TEXT("list-tubes"), run_list_tubes, ROLE_OBSERVER, {NONE},
        .summary = "List all tubes"},
    [COMMAND_LIST_TUBE_USED] = {TEXT("list-tube-used"), run_list_tube_used, ROLE_OBSERVER, {NONE},
        .summary = "Name the tube that this connection uses"},
    [COMMAND_QUIT] = {TEXT("quit"), run_quit, ROLE_NONE, {NONE},
        .summary = "Close this connection",
        .flags = COMMAND_PADDED},

    [COMMAND_HELP] = {TEXT("help"), run_help, ROLE_OBSERVER, {{ARGUMENT_WORD, true, "<command>"}},
        .summary = "List the commands, or explain one"},
    [COMMAND_AUTH] = {TEXT("auth"), run_auth, ROLE_NONE, {{ARGUMENT_WORD, false, "<token>"}},
        .summary = "Take the role that a token gives",
        .flags = COMMAND_SECRET},
    [COMMAND_LIST_JOBS] = {TEXT("list-jobs"), run_list_jobs, ROLE_OBSERVER,
        {TUBE, STATE, COUNT, CURSOR},
        .summary = "List up to 1000 of a tube's ready, delayed, reserved or buried jobs"},
    [COMMAND_SCAN_JOBS] = {TEXT("scan-jobs"), run_scan_jobs, ROLE_OBSERVER, {COUNT, CURSOR},
        .summary = "List up to 1000 jobs of any tube and state, by id"},
    [COMMAND_LIST_CONNECTIONS] = {TEXT("list-connections"), run_list_connections, ROLE_OBSERVER,
        {NONE},
        .summary = "List the connections, and what each holds"},
    [COMMAND_CLOSE_CONNECTION] = {TEXT("close-connection"), run_close_connection, ROLE_ADMIN, {ID},
        .summary = "Close a connection, which frees its jobs",
        .flags = COMMAND_AUDITED},
    [COMMAND_FLUSH_TUBE] = {TEXT("flush-tube"), run_flush_tube, ROLE_ADMIN,
        {TUBE, {ARGUMENT_STATE, true, "<state>"}},
        .summary = "Delete a tube's jobs; reserved ones only if that state is named",
        .flags = COMMAND_AUDITED},
    [COMMAND_KICK_TUBE] = {TEXT("kick-tube"), run_kick_tube, ROLE_ADMIN,
        {TUBE, {ARGUMENT_STATE, false, "<buried|delayed>"}, BOUND},
        .summary = "Make a tube's jobs in that state ready",
        .flags = COMMAND_AUDITED},
    [COMMAND_MOVE_JOB] = {TEXT("move-job"), run_move_job, ROLE_ADMIN, {ID, TUBE},
        .summary = "Move a job that is not reserved to another tube",
        .flags = COMMAND_AUDITED},
    [COMMAND_MOVE_JOBS] = {TEXT("move-jobs"), run_move_jobs, ROLE_ADMIN,
        {{ARGUMENT_TUBE, false, "<from>"}, {ARGUMENT_TUBE, false, "<to>"}, STATE, BOUND},
        .summary = "Move a tube's ready, delayed or buried jobs to another tube",
        .flags = COMMAND_AUDITED},
    [COMMAND_DRAIN] = {TEXT("drain"), run_drain, ROLE_ADMIN, {NONE},
        .summary = "Refuse new jobs",
        .flags = COMMAND_AUDITED},
    [COMMAND_UNDRAIN] = {TEXT("undrain"), run_undrain, ROLE_ADMIN, {NONE},
        .summary = "Accept new jobs again",
        .flags = COMMAND_AUDITED},
    [COMMAND_SET_POLICY] = {TEXT("set-policy"), run_set_policy, ROLE_ADMIN,
        {TUBE, {ARGUMENT_WORD, false, "<key>"}, {ARGUMENT_WORD, false, "<value>"}},
        .summary = "Set a rule on a tube; the value off clears it",
        .flags = COMMAND_AUDITED},
    [COMMAND_STATS_POLICY] = {TEXT("stats-policy"), run_stats_policy, ROLE_OBSERVER, {TUBE},
        .summary = "Show a tube's policies, and what they have done"},
    [COMMAND_DELETE_BATCH] = {TEXT("delete-batch"), run_delete_batch, ROLE_CLIENT,
        {{ARGUMENT_TAIL, false, "<id>..."}},
        .summary = "Remove up to 1000 jobs, and count those that were not found",
        .max_line = COMMAND_MAX_LONG_LINE, .accepts_tail = work_accepts_ids},
};
/* clang-format on */

const struct command *command_find(struct text name)
{
    for (const struct command *command = commands; command < commands + COMMAND_COUNT; command++) {
        if (text_equals(command->name, name))
            return command;
    }
    return NULL;
}

const char *role_name(enum role role)
{
    static const char *const names[] = {"none", "observer", "client", "admin"};
    return names[role];
}
