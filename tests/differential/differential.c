/* Gives this server and $REFERENCE the same random commands on several connections, and expects
 * the same replies. Only the deliberate differences in doc/migrating.md are left out. */
#include "commands.h"
#include "comparison.h"

#include <stdlib.h>

enum { CONNECTIONS = 4, STEPS = 2500 };

/* One connection to each server. */
struct pair {
    struct test_client *ours, *theirs;
    long recent_id;
};

struct run {
    struct test_server *ours, *theirs;
    struct pair pairs[CONNECTIONS], observer;
    /* Only one waits at a time: the reference does not serve waiting workers in turn. */
    struct pair *waiting;
    struct rng rng;
    int step;
};

static void compare_replies(const struct run *run, struct pair *pair)
{
    const char *ours = comparable(hear(pair->ours)), *theirs = comparable(hear(pair->theirs));

    if (strcmp(ours, theirs) != 0)
        ck_abort_msg("step %d, '%s': we said\n%s\nand the reference\n%s", run->step,
                     pair->ours->said, ours, theirs);
    if (test_starts_with(ours, "INSERTED ") || test_starts_with(ours, "RESERVED "))
        pair->recent_id = strtol(strchr(ours, ' '), NULL, 10);
}

static void say_to_both(struct pair *pair, const char *command)
{
    say(pair->ours, "%s", command);
    say(pair->theirs, "%s", command);
}

static void ask_both(const struct run *run, struct pair *pair, const char *command)
{
    say_to_both(pair, command);
    compare_replies(run, pair);
}

static void dial_both(const struct run *run, struct pair *pair)
{
    *pair = (struct pair){dial(run->ours), dial(run->theirs), 1};
    ask_both(run, pair, "list-tube-used");
}

static void reconnect(const struct run *run, struct pair *pair)
{
    say_to_both(pair, "quit");
    expect_closed(pair->ours);
    expect_closed(pair->theirs);
    hang_up(pair->ours);
    hang_up(pair->theirs);
    dial_both(run, pair);
}

/* Always asks both servers, to keep their command counters in step. */
static bool both_show(struct run *run, const char *key, long value)
{
    long ours = ask_number(run->observer.ours, "stats", key);
    long theirs = ask_number(run->observer.theirs, "stats", key);

    return ours == value && theirs == value;
}

static void start_waiting(struct run *run, struct pair *pair)
{
    long reserves = ask_number(run->observer.ours, "stats", "cmd-reserve");

    ck_assert_int_eq(ask_number(run->observer.theirs, "stats", "cmd-reserve"), reserves);
    say_to_both(pair, "reserve");
    AWAIT(both_show(run, "cmd-reserve", reserves + 1));
    run->waiting = pair;
}

static void check_on_waiting(struct run *run)
{
    if (both_show(run, "current-waiting", 1))
        return;
    ask_both(run, &run->observer, "stats");
    compare_replies(run, run->waiting);
    run->waiting = NULL;
}

/* When a kick or a disconnect frees several jobs at once, we give a waiting worker the most urgent
 * and the reference the first that it frees. So neither happens while a worker waits. */
static void take_step(struct run *run)
{
    struct pair *pair = &run->pairs[rng_below(&run->rng, CONNECTIONS)];
    const char *command = random_command(&run->rng, pair->recent_id);

    if (pair == run->waiting)
        return;
    if (run->waiting) {
        ask_both(run, pair, test_starts_with(command, "kick ") ? "kick 1" : command);
        check_on_waiting(run);
    } else if (rng_one_in(&run->rng, 50)) {
        reconnect(run, pair);
    } else if (rng_one_in(&run->rng, 25)) {
        start_waiting(run, pair);
        check_on_waiting(run);
    } else {
        ask_both(run, pair, command);
    }
}

TEST_EACH(both_servers_give_the_same_replies, seed_count())
{
    const char *flags = test_format("-z %d", MAX_JOB_SIZE);
    struct run run = {.ours = test_server_start(flags),
                      .theirs = test_server_start_as("\"$REFERENCE\"", flags),
                      .rng = {_i}};

    dial_both(&run, &run.observer);
    ask_both(&run, &run.observer, "watch " KEPT_TUBE);
    for (int i = 0; i < CONNECTIONS; i++)
        dial_both(&run, &run.pairs[i]);
    for (; run.step < STEPS; run.step++)
        take_step(&run);
    for (long id = ask_number(run.observer.ours, "stats", "total-jobs"); id > 0; id--)
        ask_both(&run, &run.observer, test_format("stats-job %ld", id));
    test_server_kill(run.theirs); /* it does not exit with 0 on SIGTERM */
}
