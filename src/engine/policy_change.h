/* Changing rules, whole or not at all.
 *
 * A change has rules of its own, which are staged beside the engine's. When its turn comes it goes
 * through the steps below, a line, rule or tube at a time, with other clients served in between.
 * Only the commit is done at one go: it swaps the staged rules in and tells the journal. Nothing
 * after it can fail. Each tube then gets all its new keys at one moment. */
#pragma once

#include "engine/walk.h"
#include "policy_rule.h"
#include "task.h"

enum policy_step {
    STEP_PARSE,    /* stages the rules of its text, if it has one */
    STEP_INCLUDE,  /* stages the present rules that the change clears without naming them */
    STEP_COMPLETE, /* fills in the keys that were not given */
    STEP_CHECK,    /* follows the staged rules' dead letters, looking for a cycle */
    STEP_RECHECK,  /* the same for the present rules */
    STEP_DESCRIBE, /* writes a dry run's report */
    STEP_SURVEY,   /* adds up the memory needed and the jobs deleted; a dry run then discards */
    STEP_PREPARE,  /* allocates what the commit needs, and then commits */
    STEP_APPLY,    /* gives each tube its new policy, and indexes its jobs */
    STEP_DISCARD,  /* frees the staged rules */
    STEP_DONE,
};

struct policy_change {
    struct task task;
    struct list link; /* in the engine's `policy_changes` */
    enum policy_mode mode;
    policy_describer *describe; /* NULL unless it is a dry run */
    policy_parser *parse;
    char *text; /* NULL if it has none */
    size_t text_size;
    void (*ended)(void *owner, enum result result, const struct policy_change *change);
    void *owner;

    struct policy_rules staged;
    struct policy_outcome outcome;
    enum result result;
    bool reaches_other_tubes; /* than those that its rules name */
    bool has_prepared;        /* so the engine may have empty rules that only this change needs */
    bool must_repeat;         /* a passive engine is due another STEP_APPLY: see plan_catch_up */
    size_t cost, promised;    /* bytes that STEP_APPLY will need, and that are set aside for it */

    /* Where it has got to. */
    enum policy_step step;
    struct text unparsed;
    uint64_t next_serial; /* of a rule */
    struct tube *tube;    /* held */
    bool is_walking;
    struct walk walk;
    uint64_t reviewed; /* jobs */
    nanos ttl;         /* that the survey's tube is to have */
};

/* policy_check.c: STEP_INCLUDE to STEP_RECHECK. Each takes one rule, and can fail the change. */
typedef enum result policy_visitor(struct engine *engine, struct policy_change *change,
                                   struct policy_rule *rule);
policy_visitor policy_include, policy_complete, policy_check, policy_recheck;

/* A passive engine's tubes get their policies some time after the rules are restored. This does a
 * slice of that, and policy_change_hurry all that is left. */
void policy_catch_up(struct engine *engine);
/* When the next slice is due, or NEVER. */
nanos policy_next_catch_up(const struct engine *engine);
/* Whether such a pass has yet to begin, so that it will reach a new tube too. */
bool policy_will_catch_up(const struct engine *engine);
