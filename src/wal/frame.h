/* Frames: how a segment's bytes are laid out and checked.
 *
 * A frame is a header and a payload. The header binds the payload to one offset in one use of the
 * file, so that what a reused file held before cannot pass for new. A batch is one frame, or
 * several in a row where it meets the end of a segment or of a buffer.
 *
 * A frame without FRAME_OF_BATCH stands alone, and is laid out as in format 1: the first frame of a
 * segment, a slot of the manifest, or a record that release 2.0 wrote. */
#pragma once

#include "base/codec.h"
#include "wal/reader.h"

enum {
    /* A word with the payload's length and the flags, its checksum, and a check of those two. */
    FRAME_HEADER = 12,
    FRAME_MAX_LENGTH = (1 << 29) - 1,
    /* With its frame. */
    SEGMENT_HEADER_MAX = FRAME_HEADER + 19,
};

#define FRAME_OF_BATCH ((uint32_t)1 << 31)
#define FRAME_CONTINUES ((uint32_t)1 << 30) /* the batch began in an earlier frame */
#define FRAME_HAS_MORE ((uint32_t)1 << 29)  /* it goes on in the next */

static inline uint32_t frame_flags(const char *header)
{
    uint32_t word = get_u32(header);
    return word & FRAME_OF_BATCH ? word & ~(uint32_t)FRAME_MAX_LENGTH : 0;
}

static inline uint32_t frame_length(const char *header)
{
    return get_u32(header) & ~frame_flags(header);
}

/* Fills in the checks of a header that has its first word. The payload is what follows the header,
 * and then `rest`. */
void frame_seal(char *header, struct text rest, uint64_t salt, uint64_t offset);

/* Whether the header and the payload after it are intact. All `size` bytes may be read. */
bool frame_is_intact(const char *header, size_t size, uint64_t salt, uint64_t offset);

/* The intact frame at `offset`, valid until the next read. NULL if there is none. */
const char *frame_read(struct reader *reader, uint64_t salt, uint64_t offset);
/* Moves `offset` on to the first intact header, and returns the size of that frame, whose payload
 * may or may not be intact. 0 if there is none. */
uint64_t frame_find(struct reader *reader, uint64_t salt, uint64_t *offset);

/* The first frame of a segment. */
struct segment_header {
    uint64_t next_id;         /* above every id in the segments before */
    uint64_t previous_length; /* the bytes of frames in the segment before, or 0 if there is none */
};

/* Writes the frame, unsealed, and returns its end. */
char *segment_header_write(char *to, struct segment_header header);
/* Returns the size of the frame, or 0 if the file does not start with one. */
uint64_t segment_header_read(struct reader *reader, uint64_t salt, struct segment_header *header);
