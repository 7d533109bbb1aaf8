/* Format 2. A record is a byte for its type, any number of fields, a zero byte, and a body after
 * its length. A field is a byte for its tag, a length, and that many bytes. A number is
 * little-endian, and its field is left out if it is 0.
 *
 * A reader skips a type or a tag that it does not know if that is odd, and refuses the record if it
 * is even. So a new one gets an odd number only if older releases can safely ignore it. */
#pragma once

#include "record/record.h"

enum stored_type {
    TYPE_JOB = 2,
    TYPE_STATUS = 4,
    TYPE_DELETE = 6,
    TYPE_TUBE = 8,
    TYPE_POLICY = 10,
    TYPE_KEY = 12,
};

enum tag {
    TAG_END = 0,
    TAG_ID = 2,
    TAG_TUBE = 4, /* or a pattern */

    /* A status. */
    TAG_STATE = 6,
    TAG_PRIORITY = 8,
    TAG_DELAY = 10,
    TAG_DEADLINE = 12,
    TAG_BURIAL = 14,
    TAG_SINCE = 15,
    TAG_TTL_START = 16,
    TAG_WAITS_FOR_GROUP = 18,
    TAG_RESTARTS_ATTEMPTS = 19,
    TAG_FAILURE = 21,
    TAG_FAILED_AT = 23,
    TAG_FAILED_BY = 25,
    TAG_ORIGIN = 26,
    TAG_NOTE = 27,
    TAG_FIRST_COUNT = 32, /* and every second tag from here, by enum job_counter */

    /* The rest of a job. */
    TAG_CREATED = 64,
    TAG_TTR = 66,
    TAG_KEY = 68,
    TAG_KEY_SPAN = 70,
    TAG_CONCURRENCY_KEY = 72,
    TAG_CONCURRENCY_LIMIT = 74,
    TAG_GROUP = 76,
    TAG_GROUP_ID = 78,
    TAG_AFTER = 80,
    TAG_AFTER_ID = 82,

    /* Items. */
    TAG_KEY_DEADLINE = 96,
    TAG_KEY_TIME_LEFT = 98,
    TAG_PAUSE = 100,
    TAG_PAUSED_UNTIL = 102,
    TAG_RATE_USED_UNTIL = 103,
    TAG_RATE_TIME_LEFT = 105,
    TAG_FROM_FILE = 107,
    TAG_RATE_PERIOD = 108,
    TAG_FIRST_POLICY = 128, /* and every second tag from here, by enum policy_key */
};

_Static_assert(JOB_READY == 0 && JOB_DELAYED == 1 && JOB_RESERVED == 2 && JOB_BURIED == 3,
               "states are stored by number");
_Static_assert(TAG_FIRST_COUNT + 2 * JOB_COUNTER_COUNT <= TAG_CREATED &&
                   TAG_FIRST_POLICY + 2 * POLICY_KEY_COUNT <= UINT8_MAX,
               "tags must not overlap");

/* No delay, with its jitter, and no other duration that a client can give is longer. */
#define RECORD_DURATION_MAX ((nanos)UINT32_MAX * 2 * SECOND)

/* RECORD_NOTHING if it is not one that this release knows. */
enum record_type record_type_of(unsigned byte);

/* Whether the engine can take all that the record says. */
bool record_is_valid(const struct record *record);
