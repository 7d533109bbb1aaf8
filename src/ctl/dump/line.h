/* The line that `dump` writes for a job, which is the only JSON that the tool handles itself.
 *
 * jansson takes about 4 microseconds to read such a line, which would limit a restore to 250,000
 * jobs a second. So this one layout is written and read by hand. Any other line, and every error,
 * is left to the library: see record.h. */
#pragma once

#include "../client/job.h"

void line_write(struct buffer *to, const struct job *job);

/* False if the line is not laid out exactly as line_write does it; it may still be valid. The body
 * and the details lie in the spare room of `scratch`. */
bool line_read(struct text line, struct job *job, struct buffer *scratch);
