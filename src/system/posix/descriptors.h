/* macOS cannot make a socket or a pipe that is closed on exec in one step. A child that another
 * thread started in between would keep it open, so no child is started between these two calls. */
#pragma once

void descriptors_begin(void);
/* Makes them close on exec. Ignores those that are -1, and keeps errno. */
void descriptors_end(const int *fds, int count);
