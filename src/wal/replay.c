#include "replay.h"

#include "base/log.h"

#include <stdlib.h>

uint64_t replay_header(struct replay *replay, struct reader *reader, uint64_t salt,
                       struct segment_header *header)
{
    uint64_t size = segment_header_read(reader, salt, header);
    if (size > 0)
        replay->next_id = max(replay->next_id, header->next_id);
    return size;
}

static bool deliver(struct replay *replay, const struct log_batch *batch)
{
    struct log_consumer *consumer = replay->consumer;
    enum log_verdict verdict =
        (replay->only_checks ? consumer->check : consumer->apply)(consumer, batch);

    if (verdict == LOG_NO_MEMORY)
        directory_fail_for_memory(replay->directory);
    if (verdict == LOG_TOO_NEW) {
        log_line("%s holds records of a later release, which this one cannot use; nothing was "
                 "changed",
                 replay->directory->path);
        replay->directory->has_failed = true;
    }
    return verdict == LOG_ACCEPTED;
}

static bool keep(struct replay *replay, struct text piece)
{
    size_t length = replay->length + piece.length;
    if (length > replay->capacity) {
        char *bytes = realloc(replay->bytes, length + length / 8);
        if (!bytes)
            return directory_fail_for_memory(replay->directory);
        replay->bytes = bytes;
        replay->capacity = length + length / 8;
    }
    memcpy(replay->bytes + replay->length, piece.data, piece.length);
    replay->length = length;
    return true;
}

bool replay_frame(struct replay *replay, const char *frame, struct log_position at)
{
    uint32_t flags = frame_flags(frame);
    struct text payload = {frame + FRAME_HEADER, frame_length(frame)};
    struct log_batch batch = {at, at.bytes + FRAME_HEADER + payload.length, payload, flags == 0};

    if (!(flags & FRAME_CONTINUES)) {
        replay->is_open = flags & FRAME_HAS_MORE;
        if (!replay->is_open)
            return deliver(replay, &batch);
        replay->start = at;
        replay->length = 0;
    }
    if (!replay->is_open)
        return true;
    if (!keep(replay, payload))
        return false;
    if (flags & FRAME_HAS_MORE)
        return true;

    replay->is_open = false;
    batch.start = replay->start;
    batch.bytes = (struct text){replay->bytes, replay->length};
    return deliver(replay, &batch);
}

void replay_gap(struct replay *replay, const char *frame, size_t size)
{
    struct log_batch batch = {.bytes = {replay->bytes, replay->is_open ? replay->length : 0}};
    if (!replay->is_open && frame && !(frame_flags(frame) & FRAME_CONTINUES)) {
        batch.bytes = (struct text){frame + FRAME_HEADER, size - FRAME_HEADER};
        batch.is_format_1 = frame_flags(frame) == 0;
    }
    if (batch.bytes.length > 0)
        replay->consumer->report_loss(replay->consumer, &batch);
    replay->is_open = false;
}

void replay_free(struct replay *replay)
{
    free(replay->bytes);
}
