/* The shell one-liners that people use, through both of Debian's netcats, must print the same for
 * this server as for $REFERENCE, and leave the same jobs behind. */
#include "comparison.h"

#include <stdlib.h>
#include <unistd.h>

/* For bash. Each leaves it to netcat to end the connection, unless it says quit. */
static const char *const inputs[] = {
    "echo -e 'stats\\r\\n'",
    "echo -e 'stats\\r'",
    "echo -en 'stats-tube default\\r\\n'",
    "echo -e 'list-tubes\\r\\nquit\\r\\n'",
    "echo -e 'use mail\\r\\nput 0 0 60 5\\r\\nhello\\r\\n'",
    "echo -e 'peek-ready\\r\\ndelete 1\\r\\n'",
    "echo $'kick 100\\r'",
    "printf 'put 0 0 60 5\\r\\nhello\\r\\nquit\\r\\n'",
    "printf '%s\\r\\n' 'pause-tube default 60' list-tube-used 'stats-job 1'",
    "printf 'reserve\\r\\nbury 1 0\\r\\n'",
    "printf 'reserve-with-timeout 0\\r\\n'",
    "printf 'reserve-with-timeout -1\\r\\ndelete 1\\r\\n'",
    "printf 'watch empty\\r\\nignore default\\r\\nreserve-with-timeout 0\\r\\n'",
    "printf 'stats-job 1\\r\\n\\r\\n'",
    "printf 'put 0 0 60 3\\r\\nabc\\n\\n'",
    "(printf 'use mail\\r\\n'; sleep 0.1; printf 'list-tube-used\\r\\n')",
};

/* For -C, which turns LF into CRLF. The traditional netcat does that only to the last LF that it
 * has read, so it gets only the first of these. */
static const char *const plain_inputs[] = {
    "echo stats",
    "echo -e 'use mail\\nput 0 0 60 5\\nhello\\nquit'",
    "printf 'peek-ready\\ndelete 1\\n'",
};

static const char *const netcats[] = {
    "nc.openbsd -N",       "nc.openbsd -q 1",     "nc.openbsd -w 1",
    "nc.traditional -q 1", "nc.traditional -w 1",
};
static const char *const crlf_netcats[] = {"nc.openbsd -C -N", "nc.openbsd -C -w 1",
                                           "nc.traditional -C -q 1"};

struct side {
    struct test_server *server;
    pid_t shell;
    int output;
};

static struct side start(const char *program, const char *input, const char *netcat)
{
    struct side side = {test_server_start_as(program, ""), .output = test_capture("")};
    struct test_client *client = dial(side.server);
    int nothing = test_capture("");

    put_job(client, "first");
    setenv("LINE", test_format("%s | %s 127.0.0.1 %d", input, netcat, side.server->port), true);
    side.shell = test_spawn("exec bash -c \"$LINE\"", nothing, side.output, side.output);
    close(nothing);
    return side;
}

/* What netcat printed, and then the state of the jobs. */
static const char *finish(struct side side)
{
    const char *text = test_format("status %d\n", test_wait(side.shell));
    char *rest = test_format("%s", test_captured(side.output, NULL));

    ck_assert_msg(*rest, "nothing was printed");
    /* A reply with a YAML body ends in LF, CR, LF. */
    for (char *start; (start = strstr(rest, "OK "));) {
        char *end = strstr(start, "\n\r\n");
        ck_assert_ptr_nonnull(end);
        end[1] = '\0';
        text = test_format("%s%.*s%s", text, (int)(start - rest), rest, comparable(start));
        rest = end + 3;
    }
    text = test_format("%s%s", text, rest);

    struct test_client *client = dial(side.server);
    await_field(client, "stats", "current-connections", "2");
    for (int id = 1; id <= 2; id++) {
        say(client, "stats-job %d", id);
        text = test_format("%s%s", text, comparable(hear(client)));
    }
    test_server_kill(side.server);
    return text;
}

/* All run at once, since some netcats wait for a second or two. */
static void compare(const char *input, const char *const *commands, int count)
{
    struct side ours[ROWS(netcats)], theirs[ROWS(netcats)];

    for (int i = 0; i < count; i++) {
        ours[i] = start("$BUILD/beanstalkd", input, commands[i]);
        theirs[i] = start("\"$REFERENCE\"", input, commands[i]);
    }
    for (int i = 0; i < count; i++) {
        const char *we = finish(ours[i]), *they = finish(theirs[i]);
        ck_assert_msg(strcmp(we, they) == 0,
                      "%s | %s: we gave\n%.1500s\nand the reference\n%.1500s", input, commands[i],
                      we, they);
    }
}

TEST_EACH(lines_with_crlf, ROWS(inputs))
{
    compare(inputs[_i], netcats, ROWS(netcats));
}

TEST_EACH(lines_to_which_netcat_adds_cr, ROWS(plain_inputs))
{
    compare(plain_inputs[_i], crlf_netcats, ROWS(crlf_netcats) - (_i > 0));
}
