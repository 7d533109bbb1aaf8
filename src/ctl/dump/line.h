/* The line that `dump` writes for a job, which is the only JSON that the tool handles itself.
 *
 * jansson takes about 4 microseconds to read such a line, and nearly 2 for a body of 100 bytes
 * alone, where 500,000 jobs a second leave 2 for everything. So this one layout is written and
 * recognised directly. Any other line, and every error, is left to the library: see record.h. */
#pragma once

#include "../client/job.h"

void line_write(struct buffer *to, const struct job *job);

/* False, which says nothing about whether the line is valid, unless it is laid out as line_write
 * does it. The body and the details lie in the spare room of `scratch`. */
bool line_read(struct text line, struct job *job, struct buffer *scratch);
