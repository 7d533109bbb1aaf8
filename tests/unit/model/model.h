/* The protocol's rules, written naively: plain arrays, no timers, and a search for everything. */
#pragma once

#include "base/buffer.h"
#include "engine/policy.h"

enum { MODEL_CLIENTS = 5, MODEL_TUBES = 4, MODEL_KEYS = 3, MODEL_JOBS = 1000 };

/* "default" comes first. */
extern const char *const model_tube_names[MODEL_TUBES];

/* A "turn" below is a number from `turns`, to keep things in order; 0 is never one. */

struct model_job {
    uint64_t id, turn;
    enum job_state state; /* JOB_DETACHED once deleted */
    struct model_tube *tube;
    struct model_client *holder;
    uint32_t priority, ttr;
    char body;
    int key; /* 0 for none */
    nanos delay, created, arrived, deadline, key_span;
    struct job_counts counts;
};

struct model_tube {
    uint64_t turn; /* 0 while it does not exist */
    nanos pause, paused_until, next_reservation;
    uint64_t policy[POLICY_KEY_COUNT];
    struct model_tube *dead_letter;
    struct policy_counts counts;
    unsigned total_jobs, deletes, pauses;
};

struct model_client {
    uint64_t id;
    struct model_tube *used;
    uint64_t watch_turns[MODEL_TUBES], wait_turn;
    nanos wait_deadline;
    struct buffer expected; /* what it should hear next */
};

struct model_memo {
    uint64_t job_id;
    nanos since, until;
};

struct model {
    nanos now;
    uint64_t turns, connections;
    bool draining;
    struct model_job jobs[MODEL_JOBS]; /* by id, from 1 */
    uint64_t last_id;
    struct model_tube tubes[MODEL_TUBES];
    struct model_client clients[MODEL_CLIENTS];
    struct model_memo remembered[MODEL_TUBES][MODEL_KEYS + 1];

    /* It goes first, and is asked only what the rules leave open: the jitter of a backoff. */
    const struct engine *engine;
    /* Two things happened at once, and the rules do not say which comes first. */
    bool is_undecided;
};

/* A command, with every argument that any could take. */
struct action {
    struct model_client *client;
    struct model_tube *tube, *target;
    uint64_t id, bound, connection;
    uint32_t priority, ttr;
    nanos seconds;
    enum job_state state;
    char body;
    int key;
    nanos key_span;
    enum policy_key policy_key;
    uint64_t policy_value;
    uint64_t answered_id; /* by the server to a put, which may repeat any of several jobs */
};

struct model_command {
    uint32_t weight;
    const char *pattern; /* each capital letter stands for an argument: see write_argument */
    void (*apply)(struct model *model, const struct action *action);
};

/* commands.c. A weight of 0 ends the table. */
extern const struct model_command model_commands[];
void model_connect(struct model *model, struct model_client *client);

/* rules.c */
#define model_for_each_job(job, model)                                                             \
    for (struct model_job * (job) = (model)->jobs + 1; (job) <= (model)->jobs + (model)->last_id;  \
         (job)++)

static inline int model_index(const struct model *model, const struct model_tube *tube)
{
    return (int)(tube - model->tubes);
}

unsigned model_count(struct model *model, const struct model_tube *tube, enum job_state state);
struct model_job *model_head(struct model *model, const struct model_tube *tube,
                             enum job_state state);
/* The one whose TTR ends first. */
struct model_job *model_first_held(struct model *model, const struct model_client *client);
bool model_has_policy(const struct model_tube *tube);
bool model_is_limited(struct model *model, const struct model_tube *tube);

struct model_tube *model_make_tube(struct model *model, struct model_tube *tube);
void model_place(struct model *model, struct model_job *job, enum job_state state);
void model_place_after(struct model *model, struct model_job *job, nanos delay);
void model_delete(struct model *model, struct model_job *job);
void model_show(struct model_client *client, const char *word, const struct model_job *job);
void model_grant(struct model *model, struct model_client *client, struct model_job *job);
/* Ends a reservation that did not finish the job. */
void model_take_back(struct model *model, struct model_job *job, nanos delay);

/* The next instant at which something happens by itself, and whether to several tubes or clients.
 */
nanos model_next_event(struct model *model, bool *is_a_tie);
/* Does all that is due, serves the waiting clients, and drops the tubes that nothing needs. */
void model_settle(struct model *model);

/* reports.c. Adds commands that show all of the state, and the replies that they should get. */
void model_report(struct model *model, struct buffer *commands, struct buffer *replies);
extern const char *const model_policy_names[POLICY_KEY_COUNT];
void model_write_policy(struct buffer *buffer, enum policy_key key, uint64_t value,
                        const char *dead_letter);
/* Adds `OK <bytes>` and the data, which it frees. */
void model_reply_data(struct buffer *replies, struct buffer *data);
/* Adds the list of the tubes that have a turn, in that order. */
void model_reply_tubes(struct buffer *replies, const uint64_t turns[MODEL_TUBES]);
