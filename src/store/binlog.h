/* Reads the binlog of beanstalkd 1.5 to 1.13: version 7, as 64-bit little-endian machines wrote it.
 * It has no checksums. */
#pragma once

#include "engine/engine.h"
#include "wal/reader.h"

/* Applies one file to a passive engine. False if it has logged why it cannot. An error in reading
 * is left in the reader. */
bool binlog_import(struct engine *engine, nanos wall_offset, struct reader *file, const char *path,
                   bool salvages);
