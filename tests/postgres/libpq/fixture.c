#include "fixture.h"

#include "base/log.h"
#include "support/server.h"
#include "wal/wal.h"

#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#define SCRIPT "tests/postgres/scratch-postgres"

static struct node *nodes[8];
static int node_count;
static char log_text[1 << 16];

void log_line(const char *format, ...)
{
    char line[1024];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(line, sizeof line, format, arguments);
    va_end(arguments);

    size_t length = strlen(log_text);
    snprintf(log_text + length, sizeof log_text - length, "%s\n", line);
}

const char *logged(void)
{
    return log_text + saturating_sub(strlen(log_text), 3000);
}

void scratch_crash(struct scratch *scratch)
{
    if (scratch->pid == 0)
        return;
    kill(scratch->pid, SIGQUIT);
    test_wait(scratch->pid);
    scratch->pid = 0;
}

static void end_scratch(void *scratch)
{
    scratch_crash(scratch);
}

static struct scratch *scratch_new(const char *command, const char *arguments)
{
    struct scratch *scratch = test_keep(calloc(1, sizeof *scratch));
    const char *parent = test_directory();
    ck_assert_int_eq(chmod(parent, 0755), 0);
    scratch->directory = test_format("%s/data", parent);
    scratch->port = test_port();
    scratch->url = test_format("postgresql://queue@127.0.0.1:%d/queue", scratch->port);

    test_run_patiently(
        test_format(SCRIPT " %s %s %d %s", command, scratch->directory, scratch->port, arguments));
    test_defer(end_scratch, scratch);
    return scratch;
}

static struct test_run try_sql(const struct scratch *scratch, const char *statements)
{
    return test_run(statements,
                    SCRIPT " tool psql -XqAt -v ON_ERROR_STOP=1 -h 127.0.0.1 -p %d queue postgres",
                    scratch->port);
}

void scratch_run(struct scratch *scratch)
{
    int output = test_capture("");
    scratch->pid =
        test_spawn(test_format("exec " SCRIPT " run %s -c fsync=off", scratch->directory), output,
                   output, output);
    AWAIT_MSG(try_sql(scratch, "SELECT").status == 0, "%s", test_captured(output, NULL));
    close(output);
}

struct scratch *scratch_start(void)
{
    struct scratch *scratch = scratch_new("init", "");
    scratch_run(scratch);
    return scratch;
}

struct scratch *scratch_copy(const struct scratch *primary)
{
    return scratch_new("copy", test_format("%d", primary->port));
}

const char *sql(const struct scratch *scratch, const char *format, ...)
{
    FORMATTED(statements, format);
    struct test_run run = try_sql(scratch, statements);
    ck_assert_msg(run.status == 0, "%s: %s", statements, run.err);
    return test_format("%.*s", (int)saturating_sub(run.out_size, 1), run.out);
}

static void ignore_wake(void *context)
{
}

static nanos wall_offset(void *context)
{
    return clock_wall() - clock_now();
}

static void end_node(void *node)
{
    node_stop(node);
}

struct node *start_node_on(const char *url, const char *queue, const char *directory)
{
    struct node *node = nodes[node_count++] = test_keep(malloc(sizeof *node));
    node_init(node);
    struct wal_config files = {.directory = directory,
                               .segment_size = 1 << 20,
                               .memory = &node->memory,
                               .wall_offset = wall_offset,
                               .wake = ignore_wake};
    struct cluster_config config = {url, queue, "test", directory ? wal_open(&files) : NULL,
                                    .wake = ignore_wake};
    node_start(node, cluster_open(&config), test_format("node:%d", node_count), clock_now());
    test_defer(end_node, node);
    return node;
}

struct node *start_active(const struct scratch *scratch)
{
    struct node *node = start_node_on(scratch->url, "default", NULL);
    RUN_UNTIL(node_is(node, CLUSTER_ACTIVE));
    return node;
}

struct node *start_standby(const struct scratch *scratch)
{
    struct node *node = start_node_on(scratch->url, "default", NULL);
    RUN_UNTIL(node_is(node, CLUSTER_STANDBY));
    return node;
}

bool turn_all(void)
{
    for (int i = 0; i < node_count; i++)
        node_turn(nodes[i], clock_now());
    return true;
}

void run_for(double seconds)
{
    double end = test_now() + seconds;
    RUN_UNTIL(test_now() > end);
}

static void end_peer(void *peer)
{
    peer_close(peer);
}

struct peer *connect_to(struct node *node)
{
    struct peer *peer = test_keep(calloc(1, sizeof *peer));
    peer_open(peer, node);
    test_defer(end_peer, peer);
    return peer;
}

void hear_from(struct peer *peer, const char *reply)
{
    RUN_UNTIL(peer->reply_length > 0);
    ck_assert_msg(test_starts_with(peer->reply, reply), "not '%s' but: %s", reply, peer->reply);
}

void exchange(struct peer *peer, const char *command, const char *reply)
{
    peer_say(peer, "%s", command);
    hear_from(peer, reply);
}
