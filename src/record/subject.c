#include "record/subject.h"

#include "base/codec.h"
#include "fields.h"

enum record_type record_guess_subject(struct text bytes, bool is_format_1, uint64_t *id)
{
    static const enum record_type old_types[TYPE_KEY + 1] = {
        [2] = RECORD_JOB, RECORD_STATUS, RECORD_DELETE, RECORD_TUBE_AND_POLICY, RECORD_DELETE};
    struct decoder from = {.rest = bytes};
    unsigned type = take_byte(&from);

    *id = 0;
    if (is_format_1) {
        *id = take_number(&from, UINT64_MAX);
        return type <= TYPE_KEY ? old_types[type] : RECORD_NOTHING;
    }
    if (take_byte(&from) == TAG_ID) {
        struct text digits = take_name(&from);
        while (digits.length > 0)
            *id = *id << 8 | (unsigned char)digits.data[--digits.length];
    }
    return from.failed ? RECORD_NOTHING : record_type_of(type);
}
