/* The documented rules, written naively: plain arrays, no timers, and a search for everything.
 *
 * The server goes first, and the model then works out what it should have answered. Where the
 * documents leave a choice (which lane is next, a backoff's jitter, the order of things that happen
 * at one instant), the model checks that the server's choice is a legal one, and follows it. */
#pragma once

#include "../harness/sim.h"
#include "engine/policy.h"
#include "support/scope.h"

#include <inttypes.h>

enum {
    MODEL_CLIENTS = 6, /* the first only looks on */
    MODEL_TUBES = 26,
    MODEL_PATTERNS = 3,
    MODEL_RULES = MODEL_TUBES + MODEL_PATTERNS,
    MODEL_NAMES = 3, /* of keys and groups, which are numbered from 1; 0 is none */
    MODEL_JOBS = 1000,
};

#define ANY_STATE JOB_STATE_COUNT
/* A turn of a rate that is taken this late still counts as on time. */
#define RATE_SLACK (5 * MILLISECOND)

/* The tubes, with "default" first, and then the patterns. */
extern const char *const model_names[MODEL_RULES];

/* When something happened. `place` orders the things of one turn, as the server did. */
struct moment {
    uint64_t turn, place;
};

struct model_tags {
    int key, concurrency_key, group, after;
    nanos key_span;
};

/* What a retry forgets, and an import brings. */
struct model_past {
    uint32_t counts[JOB_COUNTER_COUNT];
    struct model_tube *origin;
    enum cause failure;
    nanos failed_at;
    uint64_t failed_by; /* a connection's id, or 0 */
    char note;          /* or 0 */
};

struct model_job {
    uint64_t id;
    enum job_state state;
    struct model_tube *tube; /* NULL once deleted */
    struct model_client *holder;
    uint32_t priority, ttr;
    char body;
    struct moment entered; /* its state, in its tube */
    nanos delay, created, since, deadline, ttl_start;
    struct model_tags tags; /* `after` only while it waits for that group */
    struct model_past past;
    bool restarts_attempts;
    uint64_t importer; /* the id of the connection that imported it, or 0 */
};

struct model_policy {
    uint64_t values[POLICY_KEY_COUNT]; /* for dead-letter, 1 more than the tube's index */
    nanos period;
};

/* An idempotency key that has outlived its job. */
struct model_remembered_key {
    uint64_t job_id; /* 0 if two jobs went at once, and it may be either's */
    nanos until;
    uint64_t importer; /* of that job */
};

/* What a tube forgets when it is freed. */
struct model_life {
    struct moment made; /* its turn is 0 while the tube does not exist */
    nanos pause, paused_until, rate_used_until;
    uint64_t policy_counts[POLICY_COUNTER_COUNT];
    unsigned total_jobs, deletes, pauses;
};

struct model_tube {
    const char *name;
    int index;
    struct model_policy policy; /* in force */
    struct model_tube *parent;  /* if it is a lane */
    struct model_life life;
    struct model_remembered_key remembered_keys[MODEL_NAMES + 1];
};

struct model_wait {
    uint64_t turn; /* 0 unless it is waiting */
    nanos start, deadline;
    bool is_batch, is_stopped;
    unsigned wanted, granted;
};

struct model_client {
    struct peer *peer;
    uint64_t id;
    struct model_tube *used;
    uint64_t watch_turns[MODEL_TUBES];
    bool is_worker, is_weighted;
    struct model_wait wait;
    struct buffer expected; /* what it should have heard; `?` is any word, or rest of a line */
};

struct model {
    struct sim sim;
    struct buffer story; /* for a failure's message */
    nanos now;
    uint64_t turn, connections, last_id;
    bool is_a_tie; /* several timers are due at this instant, in no stated order */
    struct model_job jobs[MODEL_JOBS]; /* by id, from 1 */
    struct model_tube tubes[MODEL_TUBES];
    struct model_policy rules[MODEL_RULES];
    struct model_client clients[MODEL_CLIENTS];
    uint32_t concurrency_limits[MODEL_NAMES + 1];
};

#define for_each_job(job, model)                                                                   \
    for (struct model_job * (job) = (model)->jobs + 1; (job) <= (model)->jobs + (model)->last_id;  \
         (job)++)                                                                                  \
        if ((job)->tube)
#define for_each_tube(tube, model)                                                                 \
    for (struct model_tube * (tube) = (model)->tubes; (tube) < (model)->tubes + MODEL_TUBES;       \
         (tube)++)
#define for_each_client(client, model)                                                             \
    for (struct model_client * (client) = (model)->clients;                                        \
         (client) < (model)->clients + MODEL_CLIENTS; (client)++)

/* Keys to set on a tube or pattern. */
struct model_edit {
    int rule;
    uint32_t keys; /* a bit for each; never none */
    struct model_policy policy;
};

/* Random values for every argument that any command could take. */
struct action {
    struct model_client *client, *other;
    struct model_tube *tube, *target;
    uint64_t id, other_id, bound;
    uint32_t priority, ttr, count, concurrency_limit;
    nanos seconds;
    enum job_state state;
    char body;
    bool flag;
    struct model_tags tags;
    struct model_past past;
    struct model_edit edits[2];
};

/* Sends a command to the server, and applies it to the model. */
struct model_command {
    uint32_t weight; /* 0 ends a table */
    void (*run)(struct model *model, const struct action *action);
};

extern const struct model_command model_client_commands[], model_operator_commands[],
    model_policy_commands[], model_listing_commands[];

/* Every command has `model` and `action` at hand. */
#define COMMAND(name) static void name(struct model *model, const struct action *action)
#define SEND(...) model_send(model, action->client, __VA_ARGS__)
#define REPLY(...) buffer_printf(&action->client->expected, __VA_ARGS__)
#define SECONDS(duration) ((double)(duration) / SECOND) /* for %g */

/* talk.c */
void model_send(struct model *model, struct model_client *client, const char *format, ...)
    PRINTF_LIKE(3);
/* What the client has heard since the last comparison. Valid until it hears more. */
const char *model_heard(struct model_client *client);
/* The number after the `n`th (from 0) `word` in that; 0 if there is none. */
uint64_t model_heard_number(struct model_client *client, const char *word, unsigned n);
void model_compare(struct model *model, struct model_client *client);
_Noreturn void model_fail(struct model *model, const char *format, ...) PRINTF_LIKE(2);
/* The id of its job, or `?`. */
const char *model_remembered_id(const struct model_remembered_key *remembered);
/* Expects NOT_FOUND unless it is. */
bool model_found(const struct action *action, bool is_found);
void model_show(struct model_client *client, const char *word, const struct model_job *job);

/* Entries of a list whose order is the server's choice. */
struct model_items {
    int count;
    char texts[MODEL_RULES * POLICY_KEY_COUNT][400];
};
void model_add_item(struct model_items *items, const char *format, ...) PRINTF_LIKE(2);
/* Expects `OK`, the heading, and the items or `[]`. */
void model_expect_items(struct model_client *client, const char *heading,
                        const struct model_items *items);

/* jobs.c */
enum scope { ALONE, WITH_LANES };
enum { UNRESERVED = 1 << JOB_READY | 1 << JOB_DELAYED | 1 << JOB_BURIED, OWN = 1 << ANY_STATE };

bool model_is_in(const struct model_job *job, const struct model_tube *tube, enum scope scope);
unsigned model_count(struct model *model, const struct model_tube *tube, enum scope scope,
                     enum job_state state);
unsigned model_members(struct model *model, int group, enum job_state state);
/* The action's job, if it has one of the states or, with OWN, is the client's; or NOT_FOUND. */
struct model_job *model_job_in(struct model *model, const struct action *action, unsigned states);

typedef bool model_order(const struct model_job *a, const struct model_job *b);
model_order model_by_arrival, model_by_queue;
/* Fills `jobs`, which has room for all, and returns how many there are. */
unsigned model_list(struct model *model, const struct model_tube *tube, enum scope scope,
                    enum job_state state, model_order *goes_before, struct model_job **jobs);

struct model_tube *model_make_tube(struct model *model, struct model_tube *tube);
void model_count_event(struct model_tube *tube, enum policy_counter counter);
void model_place(struct model *model, struct model_job *job, enum job_state state);
/* Ready, or delayed until then. */
void model_place_at(struct model *model, struct model_job *job, nanos deadline);
/* Its attempts and its ttl start again. */
void model_start_afresh(struct model *model, struct model_job *job);
/* A member that `is_lost` fails its group. */
void model_delete(struct model *model, struct model_job *job, bool is_lost);
/* Ends a reservation that did not finish the job. */
void model_take_back(struct model *model, struct model_job *job, enum cause cause, nanos delay);
nanos model_expiry(const struct model_job *job, nanos ttl);
/* Does all that is due, serves the waiting clients, and drops the tubes that nothing needs. */
void model_settle(struct model *model);
/* The next instant at which something happens by itself. */
nanos model_next_event(struct model *model, bool *is_a_tie);

/* serving.c */
/* When its `rate` next has a turn. */
nanos model_next_turn(const struct model_tube *tube);
/* The limit that holds the job back, as describe-job names it; NULL if none does. */
const char *model_limit(struct model *model, const struct model_job *job);
bool model_key_is_busy(struct model *model, const struct model_job *job);
/* Which ready job is next is not stated while some wait for their keys. */
bool model_head_is_open(struct model *model, const struct model_tube *tube);
bool model_is_paused(const struct model_tube *tube);
bool model_watches(const struct model_client *client, const struct model_tube *tube);
void model_grant(struct model *model, struct model_client *client, struct model_job *job);
/* When the TTR of one of its jobs first ends. */
nanos model_first_timeout(struct model *model, const struct model_client *client);
void model_serve(struct model *model);

/* clients.c. Gives the client a new connection, and takes back the jobs of its old one. */
void model_connect(struct model *model, struct model_client *client);

/* policies.c */
extern const char *const model_policy_keys[POLICY_KEY_COUNT];
bool model_policy_is_set(const struct model_policy *policy);
struct model_tube *model_dead_letter(struct model *model, const struct model_policy *policy);
struct model_value {
    char text[32];
};
struct model_value model_policy_value(const struct model_policy *policy, enum policy_key key);

/* reports.c. Asks the server for all of its state, and expects the model's. */
void model_report(struct model *model, struct model_client *client);
