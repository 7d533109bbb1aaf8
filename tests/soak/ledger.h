/* What the clients have sent and been told about every job, in memory that their processes share.
 * An intention is entered before it is sent, and an outcome after it is heard. Whatever contradicts
 * the ledger fails the test. */
#pragma once

#include "support/script.h"

#include <stdatomic.h>
#include <stdint.h>

/* Unlike ck_assert_msg, writes nothing when it holds. */
#define DEMAND(condition, ...) ((condition) ? (void)0 : (void)ck_abort_msg(__VA_ARGS__))

enum { MAX_BODY = 100000, MAX_JOBS = 1 << 27, MAX_ID = 1 << 30, LONG_TTR = 60 };

struct entry {
    const char *tube;
    int size, ttr;
    bool has_key;
    _Atomic long id;                /* 0 until a client has seen it */
    _Atomic int unanswered_deletes; /* any of which may have worked */
    _Atomic double gone_at;         /* when it was known not to exist, or 0 */
    _Atomic double held_until;      /* a worker has it at least until then */
    int first_flush, last_flush;    /* that can take a scratch job, and that must (0: unknown) */
    int last_audit;                 /* that found it */
};

struct ledger {
    _Atomic bool is_restarting;
    _Atomic int dialing; /* clients that have started and not yet connected */
    _Atomic int flushes_sent, flushes_done;
    _Atomic long sent, acknowledged, refused, reserved, deleted, timed_out, closed, scrapes;
    long flushed, deleted_unanswered;
    int audits;
    struct entry entries[MAX_JOBS];
    struct entry *_Atomic by_id[MAX_ID];
};

struct ledger *ledger_create(void);

/* Enters a job that is about to be put. */
struct entry *ledger_add(struct ledger *ledger, const char *tube, int size, int ttr, bool has_key);

/* The put command with its body, until the test ends. */
const char *ledger_put_command(const struct ledger *ledger, const struct entry *job, int priority,
                               double delay);

/* The server has said that the job has this id. */
void ledger_identify(struct ledger *ledger, struct entry *job, long id);

/* Checks the job in a RESERVED or FOUND reply to a command that was sent after `asked_at`. */
struct entry *ledger_recognize(struct ledger *ledger, const char *reply, double asked_at);

/* The server has answered DELETED. */
void ledger_delete(struct ledger *ledger, struct entry *job);

/* Compares all that the server holds with the ledger, and settles what was in doubt. No other
 * client may be running. Returns the live data, as doc/storage.md counts it. */
long ledger_audit(struct ledger *ledger, struct test_client *client);
