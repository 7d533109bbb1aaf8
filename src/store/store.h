/* The store's parts, for store.c and for the tests that check its sums. Each part knows only those
 * below it.
 *
 *   recovery     applies the batches that are read; `binlog` reads those of beanstalkd 1.x
 *   recorder     is the engine's journal
 *   compaction   copies what the oldest segment still holds
 *   room         says who may append when the disk is full
 *   appender     encodes records into the log
 *   usage        knows which segments are still needed */
#pragma once

#include "compaction.h"
#include "recovery.h"
#include "store/store.h"

struct store {
    struct engine *engine;
    struct log *log;
    struct usage usage;
    struct appender appender;
    struct compaction compaction;
    struct recorder recorder;
    struct recovery recovery;
};
