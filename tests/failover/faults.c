/* Real servers under load, through each kind of fault. A fault waits until the load has come
 * through it, and then repairs what it broke. */
#include "load.h"
#include "support/rng.h"
#include "support/test.h"

#include <signal.h>
#include <stdio.h>

struct scene {
    struct rig *rig;
    struct load *load;
    struct node *active;
};

static void restart_after(struct scene *scene, struct node *node, void (*end)(struct test_server *))
{
    end(node->server);
    load_await_progress(scene->load);
    test_server_restart(node->server);
}

static void kill_active(struct scene *scene)
{
    restart_after(scene, scene->active, test_server_kill);
}

static void kill_standby(struct scene *scene)
{
    restart_after(scene, rig_other(scene->rig, scene->active), test_server_kill);
}

static void kill_all(struct scene *scene)
{
    for (int i = 0; i < scene->rig->node_count; i++)
        test_server_kill(scene->rig->nodes[i].server);
    for (int i = 0; i < scene->rig->node_count; i++)
        test_server_restart(scene->rig->nodes[i].server);
}

static void restart_each(struct scene *scene)
{
    for (int i = 0; i < scene->rig->node_count; i++) {
        restart_after(scene, &scene->rig->nodes[i], test_server_stop);
        rig_await_settled(scene->rig);
    }
}

static void hand_over(struct scene *scene)
{
    ask(dial_node(scene->active), "handover", "HANDING_OVER");
    node_await_role(scene->active, "standby");
}

static void await_takeover(const struct scene *scene)
{
    for (int i = 0; i < PATIENCE_SECONDS * 50; i++) {
        const struct node *node = &scene->rig->nodes[i % scene->rig->node_count];
        if (node != scene->active && node_has_metric(node, "role{role=\"active\"} 1"))
            return;
    }
    ck_abort_msg("no server took over: %s", rig_last_lines(scene->rig));
}

static void freeze_active(struct scene *scene)
{
    test_server_freeze(scene->active->server);
    await_takeover(scene);
    test_sleep(0.5);
    test_server_thaw(scene->active->server);
}

static void restart_database_by(struct scene *scene, int signal)
{
    struct rig *rig = scene->rig;

    database_stop(&rig->database, signal);
    node_await_unready(scene->active, "");
    database_run(rig, &rig->database, rig->port);
}

static void restart_database(struct scene *scene)
{
    restart_database_by(scene, SIGINT);
}

static void crash_database(struct scene *scene)
{
    restart_database_by(scene, SIGQUIT);
}

/* The copy takes the place, and the port, of a database that has stopped. */
static void promote(struct rig *rig, struct database copy)
{
    test_run(NULL, "rm -r %s", rig->database.directory);
    rig->database = copy;
    database_run(rig, &rig->database, rig->port);
    ck_assert_str_eq(database_ask(rig, "SELECT pg_promote()"), "t\n");
}

static struct database start_synchronous_standby(struct rig *rig, int port)
{
    struct database copy = database_copy(rig, port);

    database_run(rig, &copy, port);
    database_ask(rig, "ALTER SYSTEM SET synchronous_standby_names = '*'");
    database_ask(rig, "SELECT pg_reload_conf()");
    AWAIT(strcmp(database_ask(rig, "SELECT sync_state FROM pg_stat_replication"), "sync\n") == 0);
    return copy;
}

static void promote_synchronous_standby(struct scene *scene)
{
    struct rig *rig = scene->rig;
    struct database copy = start_synchronous_standby(rig, test_port());

    load_await_progress(scene->load);

    /* The active server dies too, so that only the database can have the last commits. */
    test_server_kill(scene->active->server);
    database_stop(&rig->database, SIGQUIT);
    database_stop(&copy, SIGINT);
    promote(rig, copy);
    test_server_restart(scene->active->server);
}

static void turn_database_back(struct scene *scene)
{
    struct rig *rig = scene->rig;
    struct database copy = database_copy(rig, test_port());
    size_t log_length = strlen(test_server_log(scene->active->server));

    load_await_progress(scene->load);
    database_stop(&rig->database, SIGQUIT);
    promote(rig, copy);
    AWAIT_MSG(strstr(test_server_log(scene->active->server) + log_length, "has lost commits"),
              "it went unnoticed: %s", rig_last_lines(rig));

    /* What it wrote again must be enough for another server. */
    load_await_progress(scene->load);
    scene->active = rig_await_settled(rig);
    kill_active(scene);
}

static void run_nft(const char *script)
{
    struct test_run run = test_run(script, "PATH=$PATH:/usr/sbin nft -f -");
    ck_assert_msg(run.status == 0, "nft failed: %s", run.err);
}

/* Drops the packets to and from a host's ports. The test has its own network. */
static void cut(const char *host, const char *ports)
{
    run_nft(test_format("table ip cut {\n chain input {\n type filter hook input priority 0\n"
                        "ip daddr %s tcp dport %s drop\n ip saddr %s tcp sport %s drop\n }\n}\n",
                        host, ports, host, ports));
}

static void mend(void)
{
    run_nft("delete table ip cut\n");
}

/* Both servers are healthy, so neither may take the other's place. */
static void cut_link(struct scene *scene)
{
    struct node *standby = rig_other(scene->rig, scene->active);

    cut(scene->active->host, test_format("%d", scene->active->peer_port));
    node_await_unready(standby, "the active server does not answer");
    node_await_unready(standby, "no link to the active server");
    load_await_progress(scene->load);
    mend();
    ck_assert_ptr_eq(rig_await_settled(scene->rig), scene->active);
}

static void isolate_active(struct scene *scene)
{
    cut(scene->active->host, "1-65535");
    await_takeover(scene);
    node_await_unready(scene->active, "database");
    mend();
}

static const struct fault {
    const char *name;
    void (*strike)(struct scene *scene);
} faults[] = {
    {"kill -9 of the active server", kill_active},
    {"kill -9 of a standby", kill_standby},
    {"kill -9 of every server", kill_all},
    {"a rolling restart", restart_each},
    {"handover", hand_over},
    {"SIGSTOP of the active server", freeze_active},
    {"a restart of the database", restart_database},
    {"a crash of the database", crash_database},
    {"promotion of a synchronous standby", promote_synchronous_standby},
    {"a database that went back in time", turn_database_back},
    {"a cut link between the servers", cut_link},
    {"an active server cut off from everything", isolate_active},
};

static void strike(struct scene *scene, const struct fault *fault)
{
    scene->active = rig_await_settled(scene->rig);
    fault->strike(scene);
    rig_await_settled(scene->rig);
    load_await_progress(scene->load);
}

/* The last `pooled` of the servers go through PgBouncer. */
static struct scene set_scene(int servers, int pooled)
{
    test_needs_root();
    test_needs_own_network();
    struct rig *rig = rig_start_nodes(servers - pooled, "");

    while (rig->node_count < servers)
        rig_add_pooled_node(rig);
    return (struct scene){.rig = rig, .load = load_start(rig)};
}

TEST_EACH(nothing_acknowledged_is_lost, ROWS(faults))
{
    struct scene scene = set_scene(2, 0);

    strike(&scene, &faults[_i]);
    load_audit(scene.load, faults[_i].name);
}

TEST(servers_fail_over_through_a_transaction_pooler)
{
    struct scene scene = set_scene(2, 2);

    for (const struct fault *fault = faults; fault < faults + ROWS(faults); fault++) {
        if (fault->strike == kill_active || fault->strike == freeze_active ||
            fault->strike == restart_database)
            strike(&scene, fault);
    }
    load_audit(scene.load, "PgBouncer");
}

/* The URL names the database's standby first, so the servers have to pass over it at the start. */
TEST(the_active_server_follows_a_promotion_to_the_next_host_of_its_url)
{
    struct rig *rig = rig_start();
    int port = test_port();
    struct database copy = start_synchronous_standby(rig, port);
    const char *flags = test_format("--postgres postgresql://queue@127.0.0.1:%d,127.0.0.1:%d/queue",
                                    port, rig->port);
    struct node *active = rig_add_node(rig, flags);
    rig_add_node(rig, flags);
    struct load *load = load_start(rig);
    load_await_progress(load);

    database_stop(&rig->database, SIGQUIT);
    rig->database = copy;
    rig->port = port;
    node_await_unready(active, "");
    ck_assert_str_eq(database_ask(rig, "SELECT pg_promote()"), "t\n");

    load_await_progress(load);
    ck_assert_ptr_eq(rig_await_settled(rig), active);
    ck_assert_ptr_null(strstr(test_server_log(active->server), "has lost commits"));
    load_audit(load, "a promotion on another host");
}

/* For FAILOVER_SECONDS. */
TEST(three_servers_come_through_faults_at_random)
{
    const char *setting = getenv("FAILOVER_SECONDS");
    struct scene scene = set_scene(3, 1);
    double end = test_now() + (setting ? strtod(setting, NULL) : 0);
    int counts[ROWS(faults)] = {0};
    struct rng rng = {1};

    do {
        int index = (int)rng_below(&rng, ROWS(faults));
        strike(&scene, &faults[index]);
        counts[index]++;
    } while (test_now() < end);

    for (int i = 0; i < ROWS(faults); i++) {
        if (counts[i] > 0)
            printf("%5d times %s\n", counts[i], faults[i].name);
    }
    load_audit(scene.load, "faults at random");
}
