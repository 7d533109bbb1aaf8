/* The header in front of each record in a file. It binds the record to one offset in one use of the
 * file, so that what a reused file held before cannot pass for new. */
#pragma once

#include "codec.h"

/* The record's length, its checksum, and a check of those two. */
enum { FRAME_HEADER = 12 };

static inline uint32_t frame_length(const char *header)
{
    return get_u32(header);
}

/* Fills in the checks of a header that has its length. The record is what follows the header, and
 * then `rest`. */
void frame_seal(char *header, struct text rest, uint64_t salt, uint64_t offset);

bool frame_header_is_intact(const char *header, uint64_t salt, uint64_t offset);
/* The whole record follows the header. */
bool frame_record_is_intact(const char *header);
