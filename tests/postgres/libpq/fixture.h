/* A scratch PostgreSQL for one test, and nodes in this process that use it through libpq. */
#pragma once

#include "postgres/node.h"
#include "support/process.h"
#include "support/test.h"

struct scratch {
    const char *directory, *url;
    int port;
    pid_t pid; /* 0 while it is stopped */
};

/* All of these last until the test ends. */
struct scratch *scratch_start(void);
/* A copy of it as it is now, on a port of its own. It is a standby, and not yet running. */
struct scratch *scratch_copy(const struct scratch *primary);
void scratch_run(struct scratch *scratch);
void scratch_crash(struct scratch *scratch);
/* Runs it as the superuser, and returns the output without its last newline. */
const char *sql(const struct scratch *scratch, const char *format, ...) PRINTF_LIKE(2);

/* `directory` is one to import, or NULL. */
struct node *start_node_on(const char *url, const char *queue, const char *directory);
struct node *start_active(const struct scratch *scratch);
struct node *start_standby(const struct scratch *scratch);

/* Gives every node a turn. Always true. */
bool turn_all(void);
void run_for(double seconds);
#define RUN_UNTIL(condition)                                                                       \
    AWAIT_MSG(turn_all() && (condition), "never true: %s\n%s", #condition, logged())

struct peer *connect_to(struct node *node);
/* Waits for a reply, which must start like this. */
void hear_from(struct peer *peer, const char *reply);
void exchange(struct peer *peer, const char *command, const char *reply);

/* All that has been logged. */
const char *logged(void);
