/* Starts $REFERENCE and then this server with the same random command line, in a network of their
 * own. Whatever the reference starts with must start here, serve the same clients, and open nothing
 * more to the network. */
#include "comparison.h"

#include <sys/wait.h>

enum { LINES_PER_SEED = 8, MAX_FLAGS = 5 };

/* Left out, as doc/migrating.md says: an empty -b or socket path, and "::" after another -l. */
static const struct {
    char letter;
    const char *values[12];
} flags[] = {
    {'l', {"127.0.0.1", "127.0.0.2", "0.0.0.0", "0", "*", "127.1", "192.0.2.1", ""}},
    {'l', {"0.0.0.0", "127.0.0.1", "unix:socket", "unix:other", "unix:missing/socket"}},
    {'p', {"11300", "11301", "011302", "+11303", " 11304", "70000", "-1", "junk", "http-alt"}},
    {'z',
     {"0", "1", "010", "+5", " 65536", "1073741825", "4000000000", "99999999999999999999999", "-1",
      "-0", "1e3"}},
    {'s', {"0", "1", "8192", " 100000", "4000000000", "-1", "99999999999999999999999"}},
    {'f', {"0", "50", "+1", "-1", "99999999999999", "0.5"}},
    {'b', {"log", "log/", "./log", "missing"}},
    {'F', {0}},
    {'V', {0}},
    {'c', {0}},
    {'n', {0}},
};

/* Shell text. A value stands alone or is joined to its flag, and a switch may share the dash. */
static const char *random_flag(struct rng *rng)
{
    int index = (int)rng_below(rng, ROWS(flags)), count = 0;
    const char *flag = test_format("-%s%c", rng_one_in(rng, 8) ? "V" : "", flags[index].letter);

    while (flags[index].values[count])
        count++;
    if (count == 0)
        return flag;
    const char *value = flags[index].values[rng_below(rng, count)];
    return test_format("%s%s'%s'", flag, *value && rng_one_in(rng, 3) ? "" : " ", value);
}

static const char *random_line(struct rng *rng)
{
    const char *line = "-l 0.0.0.0"; /* the reference's default, but not ours */

    for (uint32_t count = 1 + rng_below(rng, MAX_FLAGS); count > 0; count--)
        line = test_format("%s %s", line, random_flag(rng));
    return line;
}

struct attempt {
    const char *directory;
    struct test_server *server;
};

static struct attempt attempt(const char *program, const char *line)
{
    const char *directory = test_directory();

    test_run(NULL, "mkdir %s/log", directory);
    return (struct attempt){
        directory,
        test_server_launch(test_format("env -C %s \"$(realpath %s)\" %s", directory, program, line),
                           0)};
}

static bool has_ended(struct attempt attempt)
{
    if (attempt.server->pid && waitpid(attempt.server->pid, NULL, WNOHANG) != 0)
        attempt.server->pid = 0;
    return attempt.server->pid == 0;
}

/* A line for each listening socket, as the arguments with which nc reaches it. */
static const char *sockets(void)
{
    return test_run(NULL, "ss -Hlntx | awk '{ print (sub(/:/, \" \", $5) ? \"\" : \"-U \") $5 }'")
        .out;
}

/* Empty if there is no answer. */
static const char *job_size_at(struct attempt attempt, const char *socket)
{
    if (!*socket)
        return "";
    return test_run("stats\r\nquit\r\n", "cd %s; nc.openbsd %.*s | grep ^max-job-size",
                    attempt.directory, (int)strcspn(socket, "\n"), socket)
        .out;
}

static bool has_log(struct attempt attempt)
{
    return test_run(NULL, "ls %s/log", attempt.directory).out_size > 0;
}

/* False if the reference does not start either. */
static bool compare(const char *line)
{
    struct attempt theirs = attempt("\"$REFERENCE\"", line);
    const char *socket = "", *job_size = "";

    AWAIT_MSG(has_ended(theirs) || *(job_size = job_size_at(theirs, socket = sockets())),
              "the reference hangs on %s", line);
    if (!*job_size)
        return false;
    test_server_kill(theirs.server);

    struct attempt ours = attempt("$BUILD/beanstalkd", line);
    AWAIT(has_ended(ours) || strstr(test_server_log(ours.server), "listening on"));
    const char *log = test_server_log(ours.server);
    ck_assert_msg(strcmp(job_size_at(ours, socket), job_size) == 0,
                  "with %s, the reference has %s at %s, and we say: %s", line, job_size, socket,
                  log);
    ck_assert_msg(!strstr(sockets(), "0.0.0.0") || strstr(socket, "0.0.0.0"),
                  "with %s, the reference listens at %s, and we say: %s", line, socket, log);
    ck_assert_msg(has_log(ours) == has_log(theirs), "with %s, only one has a log", line);
    test_server_stop(ours.server);
    return true;
}

TEST_EACH(what_the_reference_starts_with_starts_here, seed_count())
{
    struct rng rng = {_i};

    test_needs_own_network();
    for (int compared = 0, tried = 0; compared < LINES_PER_SEED; tried++) {
        ck_assert_msg(tried < 20 * LINES_PER_SEED, "the reference hardly ever starts");
        compared += compare(random_line(&rng));
    }
}
