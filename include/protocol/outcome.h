/* How a command ended, for hosts that must act on that without reading the reply. */
#pragma once

enum outcome {
    OUTCOME_OK,
    /* A put that succeeded, but added nothing. */
    OUTCOME_SAME_KEY,
    OUTCOME_SAME_BODY,
    /* Failures. Each has one word in the protocol. */
    OUTCOME_UNKNOWN_COMMAND,
    OUTCOME_BAD_FORMAT,
    OUTCOME_EXPECTED_CRLF,
    OUTCOME_UNAUTHORIZED,
    OUTCOME_NOT_FOUND,
    OUTCOME_NOT_IGNORED,
    OUTCOME_TOO_BIG,
    OUTCOME_DRAINING,
    OUTCOME_NO_ROOM,
    OUTCOME_TIMED_OUT,
    OUTCOME_DEADLINE_SOON,
};
