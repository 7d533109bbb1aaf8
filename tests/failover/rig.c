#include "rig.h"

#include <signal.h>
#include <stdio.h>
#include <sys/stat.h>
#include <sys/wait.h>

#define SCRATCH "tests/postgres/scratch-postgres"
#define HOSTS "127.0.0.1,127.0.0.10,127.0.0.11,127.0.0.12"

#define POLL_SECONDS 0.02

static bool is_accepting(int port)
{
    test_sleep(POLL_SECONDS);
    return test_run(NULL, SCRATCH " tool pg_isready -q -h 127.0.0.1 -p %d -U postgres", port)
               .status == 0;
}

void database_run(struct rig *rig, struct database *database, int port)
{
    const char *command =
        test_format("exec " SCRATCH " run %s -p %d -h " HOSTS " -c max_wal_size=256MB",
                    database->directory, port);

    database->pid = test_spawn(command, STDIN_FILENO, rig->log, rig->log);
    AWAIT_MSG(is_accepting(port), "PostgreSQL does not start: %.3000s",
              test_captured(rig->log, NULL));
}

void database_stop(struct database *database, int signal)
{
    kill(database->pid, signal);
    test_wait(database->pid);
    database->pid = 0;
}

struct database database_copy(struct rig *rig, int port)
{
    struct database copy = {test_format("%s/copy-%d", rig->directory, ++rig->copies), 0};

    test_run_patiently(test_format(SCRATCH " copy %s %d %d", copy.directory, port, rig->port));
    return copy;
}

const char *database_ask(const struct rig *rig, const char *sql)
{
    return test_run_patiently(test_format(
        SCRATCH " tool psql -XAtq -h 127.0.0.1 -p %d -U postgres queue -c \"%s\"", rig->port, sql));
}

static void finish(void *thing)
{
    struct rig *rig = thing;

    if (rig->database.pid)
        database_stop(&rig->database, SIGQUIT);
}

struct rig *rig_start(void)
{
    struct rig *rig = test_keep(calloc(1, sizeof *rig));

    rig->directory = test_directory();
    rig->port = test_port();
    rig->log = test_capture("");
    rig->database.directory = test_format("%s/database", rig->directory);
    ck_assert_int_eq(chmod(rig->directory, 0755), 0);
    test_run_patiently(test_format(SCRATCH " init %s %d", rig->database.directory, rig->port));
    test_defer(finish, rig);
    database_run(rig, &rig->database, rig->port);
    return rig;
}

static const char *next_host(const struct rig *rig)
{
    ck_assert_int_lt(rig->node_count, RIG_MAX_NODES);
    return test_format("127.0.0.%d", 10 + rig->node_count);
}

struct node *rig_launch_node(struct rig *rig, const char *flags)
{
    struct node node = {
        .site = {.port = test_port(), .headers = ""},
        .host = next_host(rig),
        .peer_port = test_port(),
    };

    node.server = node.site.server = test_server_start(test_format(
        "--postgres postgresql://queue@%s:%d/queue --peer-listen %s:%d --http 127.0.0.1:%d %s",
        node.host, rig->port, node.host, node.peer_port, node.site.port, flags));
    rig->nodes[rig->node_count] = node;
    return &rig->nodes[rig->node_count++];
}

struct node *rig_add_node(struct rig *rig, const char *flags)
{
    struct node *node = rig_launch_node(rig, flags);

    rig_await_settled(rig);
    return node;
}

static void end_pooler(void *thing)
{
    pid_t *pid = thing;

    kill(*pid, SIGKILL);
    test_wait(*pid);
}

struct node *rig_add_pooled_node(struct rig *rig)
{
    const char *path = test_format("%s/pgbouncer-%d", rig->directory, rig->node_count);
    pid_t *pid = test_keep(malloc(sizeof *pid));
    int port = test_port();

    /* The program is copied to where its user can reach it. */
    test_run_patiently(
        test_format("cp $BUILD/debian/pgbouncer %s && printf '%%s\\n' '[databases]' "
                    "'queue = host=127.0.0.1 port=%d user=queue' '[pgbouncer]' "
                    "'listen_addr = %s' 'listen_port = %d' 'unix_socket_dir =' "
                    "'auth_type = any' 'pool_mode = transaction' 'server_round_robin = 1' "
                    "'server_login_retry = 1' >%s.ini && chmod 755 %s %s.ini",
                    path, rig->port, next_host(rig), port, path, path, path));
    *pid = test_spawn(test_format("exec " SCRATCH " tool %s %s.ini", path, path), STDIN_FILENO,
                      rig->log, rig->log);
    test_defer(end_pooler, pid);
    return rig_add_node(
        rig, test_format("--postgres postgresql://queue@%s:%d/queue", next_host(rig), port));
}

struct rig *rig_start_nodes(int count, const char *flags)
{
    struct rig *rig = rig_start();

    while (rig->node_count < count)
        rig_add_node(rig, flags);
    return rig;
}

bool node_has_metric(const struct node *node, const char *sample)
{
    test_sleep(POLL_SECONDS);
    return strstr(get(node->site, "/metrics?tubes=off").body,
                  test_format("\nbeanstalkd_%s\n", sample));
}

static bool has_role(const struct node *node, const char *role)
{
    return node_has_metric(node, test_format("role{role=\"%s\"} 1", role));
}

void node_await_role(const struct node *node, const char *role)
{
    AWAIT_MSG(has_role(node, role), "not %s: %.3000s", role, test_server_log(node->server));
}

static bool is_unready(const struct node *node, const char *why)
{
    test_sleep(POLL_SECONDS);
    struct response response = get(node->site, "/readyz");
    return response.status == 503 && strstr(response.body, why);
}

void node_await_unready(const struct node *node, const char *why)
{
    AWAIT_MSG(is_unready(node, why), "/readyz says '%s', not '%s'", get(node->site, "/readyz").body,
              why);
}

/* NULL unless all is settled. */
static struct node *find_settled(struct rig *rig)
{
    struct node *active = NULL;
    int standbys = 0, running = 0;

    for (struct node *node = rig->nodes; node < rig->nodes + rig->node_count; node++) {
        if (!node->server->pid)
            continue;
        running++;
        if (!node_has_metric(node, "database_down 0") ||
            (!node_has_metric(node, "ready 1") && !is_unready(node, "draining")))
            return NULL;
        if (has_role(node, "active"))
            active = node;
        else
            standbys += has_role(node, "standby");
    }
    if (!active || standbys != running - 1)
        return NULL;
    return standbys == 0 || node_has_metric(active, test_format("standbys %d", standbys)) ? active
                                                                                          : NULL;
}

const char *rig_last_lines(const struct rig *rig)
{
    enum { SHOWN = 1100 };
    const char *text = "";

    for (int i = 0; i < rig->node_count; i++) {
        const char *log = test_server_log(rig->nodes[i].server);
        text = test_format("%s\nserver %d:\n%s", text, i,
                           log + (strlen(log) > SHOWN ? strlen(log) - SHOWN : 0));
    }
    return text;
}

struct node *rig_await_settled(struct rig *rig)
{
    struct node *active;

    AWAIT_MSG((active = find_settled(rig)), "the servers do not settle: %s", rig_last_lines(rig));
    return active;
}

struct node *rig_other(struct rig *rig, const struct node *node)
{
    struct node *other = rig->nodes;

    while (other == node || !other->server->pid)
        other++;
    return other;
}
