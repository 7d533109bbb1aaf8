/* Takes the batches that a log reads, and applies their records to the passive engine. */
#pragma once

#include "recorder.h"

struct recovery {
    struct log_consumer consumer;
    struct recorder *recorder;
};

void recovery_init(struct recovery *recovery, struct recorder *recorder);
