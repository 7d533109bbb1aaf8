/* What the clients have sent and been told about every job, in memory that their processes share.
 * An intention is entered before it is sent, and an outcome after it is heard. Whatever contradicts
 * the ledger fails the test. */
#pragma once

#include "support/script.h"
#include "tubes.h"

#include <stdatomic.h>
#include <stdint.h>

/* Unlike ck_assert_msg, writes nothing when it holds. */
#define DEMAND(condition, ...) ((condition) ? (void)0 : (void)ck_abort_msg(__VA_ARGS__))

enum {
    MAX_BODY = 100000,
    MAX_JOBS = 1 << 26,
    MAX_ID = 1 << 30,
    LONG_TTR = 60,
    LONG_DELAY = 1000000,
    PRIORITIES = 16,
    CONCURRENCY_KEYS = 2, /* numbered from 1, and the number is the limit */
    MAX_MEMBERS = 4,
};

/* The states that only a command can end. RUNNABLE is ready, reserved or briefly delayed. */
enum { RUNNABLE = 1, LONG_DELAYED = 2, BURIED = 4 };

/* The tubes, states and priorities that a job may have now, a bit for each. In a change, 0 leaves
 * the field as it is. */
struct facts {
    uint16_t tubes, states, priorities;
};

/* What the producer decides. */
struct order {
    enum tube tube;
    int size, ttr, priority, state, concurrency_key;
    double delay;
    long group, after;                  /* 0 for none */
    struct entry *members[MAX_MEMBERS]; /* of `after` */
};

struct entry {
    struct order order;
    atomic_flag lock; /* for the next three */
    struct facts facts;
    int changes_sent, changes_unanswered;
    _Atomic long id;                /* 0 until a client has seen it */
    _Atomic int unanswered_deletes; /* any of which may have worked */
    _Atomic double gone_at;         /* when it was known not to exist, or 0 */
    _Atomic double held_until;      /* a worker has it at least until then */
    _Atomic int kept_in; /* the `disk_period` of its reservation, if that is stored; or 0 */
    /* For a scratch job: the first flush that may delete it, and the first that must (0: unknown).
     */
    int first_flush, last_flush;
    int last_audit;       /* that found it */
    bool waits_for_group; /* at that audit */
};

struct ledger {
    _Atomic bool is_restarting, is_flooding;
    _Atomic int disk_period; /* rises, and is even while the disk may be full */
    _Atomic int dialing;     /* clients that have started and not yet connected */
    _Atomic int flushes_sent, flushes_done;
    /* Jobs that workers are sure to hold. */
    _Atomic int held_in_tube[TUBE_COUNT], held_with_key[CONCURRENCY_KEYS + 1];
    _Atomic long sent, acknowledged, refused, reserved, deleted, timed_out, closed, scrapes;
    _Atomic long at_limit, after_groups, sure_sightings;
    long flushed, deleted_unanswered, kept;
    int audits;
    struct entry entries[MAX_JOBS];
    struct entry *_Atomic by_id[MAX_ID];
};

struct ledger *ledger_create(void);

/* Enters a job that is about to be put. */
struct entry *ledger_add(struct ledger *ledger, struct order order);

/* The command that puts it, with its body, until the test ends. */
const char *ledger_put_command(const struct ledger *ledger, const struct entry *job);

/* The server has said that the job has this id. */
void ledger_identify(struct ledger *ledger, struct entry *job, long id);

/* Checks the job in a RESERVED or FOUND reply to a command that was sent after `asked_at`. */
struct entry *ledger_recognize(struct ledger *ledger, const char *reply, double asked_at);

/* A command that is about to change a job. Until it is settled, either outcome is possible. */
struct intention {
    struct entry *job;
    struct facts before, change;
    int number; /* among the job's changes; 0 if another was under way */
};

struct intention ledger_intend(struct entry *job, struct facts change);
void ledger_settle(struct intention intention, bool has_worked);

/* The server has answered DELETED. */
void ledger_delete(struct ledger *ledger, struct entry *job);

/* Checks a reply to describe-job, about a job that the caller holds. Returns its tube. */
enum tube ledger_check_held(struct ledger *ledger, struct entry *job, const char *description);

/* Whether a reservation of the job in that tube is to outlast a restart. */
bool ledger_is_kept(const struct entry *job, enum tube tube);

/* Compares all that the server holds with the ledger, and settles what was in doubt. No other
 * client may be running. Returns the live data, as doc/storage.md counts it. */
long ledger_audit(struct ledger *ledger, struct test_client *client);
