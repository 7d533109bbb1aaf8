/* Scenarios in which several dashboards or scrapers fetch the same path at once. */
#include "scenarios.h"

#include "talk.h"
#include "util.h"

#include <poll.h>
#include <string.h>

enum { CLIENTS = 4 };

/* Reads all the responses side by side, so that none is held up by a full socket. */
static void receive_all(struct wire wires[CLIENTS])
{
    struct pollfd sockets[CLIENTS];

    for (int i = 0; i < CLIENTS; i++)
        sockets[i] = (struct pollfd){wires[i].fd, POLLIN, 0};
    for (int open = CLIENTS; open > 0;) {
        poll(sockets, CLIENTS, -1);
        for (int i = 0; i < CLIENTS; i++) {
            if (sockets[i].revents && !wire_receive(&wires[i])) {
                sockets[i].fd = -1;
                open--;
            }
        }
    }
}

/* Each response must contain `expected`, which this frees. */
static void fetch_together(struct trial *trial, char *expected)
{
    const char *path = trial->row->command;
    struct wire wires[CLIENTS];

    trial_probe(trial);
    trial_begin(trial);
    for (int i = 0; i < CLIENTS; i++) {
        wires[i] = wire_open(&trial->server.http);
        talk_say(&wires[i], "GET %s HTTP/1.0\r\n", path);
    }
    receive_all(wires);
    trial_end_counting(trial, (double)CLIENTS * trial->row->count);

    for (struct wire *wire = wires; wire < wires + CLIENTS; wire++) {
        if (!memmem(wire->in.start, bytes_size(&wire->in), expected, strlen(expected)))
            fail("%s has no %s", path, expected);
        wire_close(wire);
    }
    free(expected);
}

void fetch_with_tubes(struct trial *trial)
{
    make_tubes(trial, trial->row->count);
    fetch_together(trial, string_of("\"t%u\"", trial->row->count - 1));
}

void fetch_with_jobs(struct trial *trial)
{
    fill(trial, trial->row->count, trial->row->plan);
    fetch_together(trial, string_of("{\"total\":0}"));
}

void fetch_with_buried_jobs(struct trial *trial)
{
    unsigned count = trial->row->count;

    fill(trial, count, trial->row->plan);
    load_do(&trial->load, (struct plan){8, 64, {RESERVE, BURY}, .jobs = count});
    fetch_together(trial, string_of("{\"total\":%u,", count));
}
