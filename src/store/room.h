/* Who may use the log's room when the disk is full.
 *
 * The room is one number, and each kind of record must leave enough of it for the kinds below:
 *
 *     CLAIM_PUT      A new job. It also leaves some for workers to release and bury with.
 *     CLAIM_CHANGE   Any other change that can be refused or, like a timeout, go unrecorded. It
 *                    leaves what compaction needs to get through the log once.
 *     CLAIM_COPY     A copy by compaction. It leaves what deleting every job takes.
 *     (no claim)     A deletion, which is never refused.
 *
 * So a full disk can always be drained, and compaction can always turn the dead bytes into room. */
#pragma once

#include "usage.h"

enum claim { CLAIM_COPY, CLAIM_CHANGE, CLAIM_PUT };

/* The room that the log must have before `bytes` are appended. */
uint64_t room_needed(const struct usage *usage, const struct log *log, enum claim claim,
                     uint64_t bytes);

/* Whether they may be appended. If the log's room falls short, it tries to get more at once. */
static inline bool room_claim(const struct usage *usage, struct log *log, enum claim claim,
                              uint64_t bytes)
{
    return log->methods->make_room(log, room_needed(usage, log, claim, bytes));
}
