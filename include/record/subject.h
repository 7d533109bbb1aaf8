/* What a damaged record was about, going by its first bytes. */
#pragma once

#include "record/record.h"

/* Returns the type that it seems to have, or RECORD_NOTHING. Sets `id` if that type has one. */
enum record_type record_guess_subject(struct text bytes, bool is_format_1, uint64_t *id);
