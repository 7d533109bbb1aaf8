/* Kills a real server under load, again and again, with files so small that it is always starting,
 * compacting and removing some. KILLS= sets how often. */
#include "log_steps.h"
#include "support/rng.h"

#include <signal.h>

enum { DEFAULT_KILLS = 12, BATCH = 40, MOST_LIVE = 400 };

/* What the replies have told. */
struct tally {
    long live[MOST_LIVE + 4 * BATCH]; /* acknowledged, and with no delete sent */
    long serial[MOST_LIVE + 4 * BATCH];
    int live_count;
    long deleted[BATCH]; /* the latest that were acknowledged */
    long highest_id, next_serial;
    struct rng rng;
};

static int body_size(long serial)
{
    return serial % 50 == 0 ? 9000 : 20 + (int)(serial % 300);
}

/* Pipelines puts and deletes. With a `signal`, sends it while the replies are coming. */
static void exchange(struct test_server *server, struct test_client *client, struct tally *tally,
                     int signal)
{
    long doomed[BATCH], first_serial = tally->next_serial;
    for (int i = 0; i < BATCH; i++) {
        long serial = tally->next_serial++;
        say(client, "put 0 0 60 %d\r\n%0*ld", body_size(serial), body_size(serial), serial);
        doomed[i] = 0;
        if (tally->live_count > MOST_LIVE - BATCH) {
            int index = (int)rng_below(&tally->rng, tally->live_count--);
            say(client, "delete %ld", doomed[i] = tally->live[index]);
            tally->live[index] = tally->live[tally->live_count];
            tally->serial[index] = tally->serial[tally->live_count];
        }
    }
    if (signal)
        kill(server->pid, signal);

    for (int i = 0; i < BATCH && hear_unless_closed(client); i++) {
        ck_assert(test_starts_with(client->reply, "INSERTED "));
        long id = strtol(client->reply + strlen("INSERTED "), NULL, 10);
        ck_assert_int_gt(id, tally->highest_id);
        tally->serial[tally->live_count] = first_serial + i;
        tally->live[tally->live_count++] = tally->highest_id = id;
        if (doomed[i] && hear_unless_closed(client)) {
            ck_assert_str_eq(client->reply, "DELETED");
            tally->deleted[i] = doomed[i];
        }
    }
}

static void audit(struct test_client *client, const struct tally *tally)
{
    for (int i = 0; i < tally->live_count; i++) {
        long id = tally->live[i], serial = tally->serial[i];
        ask(client, test_format("peek %ld", id),
            test_format("FOUND %ld %d\r\n%0*ld", id, body_size(serial), body_size(serial), serial));
    }
    for (int i = 0; i < BATCH; i++)
        ask(client, test_format("peek %ld", tally->deleted[i]), "NOT_FOUND");
}

static void interrupt_repeatedly(const char *flags, int signal, long count)
{
    struct test_server *server = start_on(test_directory(), test_format("-s 16384 %s", flags));
    struct tally tally = {.rng = {1}};

    while (count-- > 0) {
        struct test_client *client = dial(server);
        audit(client, &tally);
        if (signal == SIGTERM)
            ck_assert_ptr_null(strstr(test_server_log(server), "dropped"));

        for (uint32_t rounds = rng_below(&tally.rng, 20); rounds > 0; rounds--)
            exchange(server, client, &tally, 0);
        exchange(server, client, &tally, signal);
        ck_assert_int_eq(test_server_wait(server), signal == SIGTERM ? 0 : 128 + signal);
        hang_up(client);
        test_server_restart(server);
    }
    audit(dial(server), &tally);
}

TEST_EACH(nothing_acknowledged_is_lost, ROWS(sync_modes))
{
    const char *kills = getenv("KILLS");
    interrupt_repeatedly(sync_modes[_i], SIGKILL, kills ? strtol(kills, NULL, 10) : DEFAULT_KILLS);
}

TEST(stopping_while_writing_leaves_a_clean_log)
{
    interrupt_repeatedly("", SIGTERM, 4);
}
