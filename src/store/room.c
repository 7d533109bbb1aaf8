#include "room.h"

#include "record/record.h"

/* A copy claims its bound rather than its size, and a log that frees room and allocates it again
 * can lose a block of it. */
enum { COPY_SLACK = RECORD_MAX + 4096 };

uint64_t room_needed(const struct usage *usage, const struct log *log, enum claim claim,
                     uint64_t bytes)
{
    bytes += LOG_APPEND_OVERHEAD;
    uint64_t needed = bytes + usage->deletion_room;
    if (claim == CLAIM_COPY)
        return needed;

    /* The new bytes may have to be copied too. */
    uint64_t for_one_pass = max(usage->copy_room, log->segment_size) + usage->growth;
    if (claim == CLAIM_PUT)
        for_one_pass = max(for_one_pass, log->segment_size + bytes + usage->growth);
    else
        for_one_pass += bytes;
    needed += min(for_one_pass, usage->live + bytes) + COPY_SLACK;

    /* A change takes about as much as a deletion, so this lets most jobs have one. */
    uint64_t for_workers = min(usage->deletion_room, usage->live) + 3 * RECORD_MAX;
    return claim == CLAIM_PUT ? needed + for_workers : needed;
}
