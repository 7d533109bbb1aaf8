#include "clients.h"

#include "roles.h"

#include <signal.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <unistd.h>

int roll(struct client *client, int bound)
{
    return (int)rng_below(&client->rng, bound);
}

void transmit(struct client *client, const char *command)
{
    const char *line = test_format("%s\r\n", command);

    send(client->wire->fd, line, strlen(line), MSG_NOSIGNAL);
}

const char *receive(struct client *client)
{
    const char *reply = hear_unless_closed(client->wire);

    if (reply)
        return reply;
    DEMAND(client->ledger->is_restarting || client->is_expendable, "the server hung up");
    _exit(0);
}

bool attempt(struct client *client, const char *success, const char *failures, const char *format,
             ...)
{
    FORMATTED(command, format);
    transmit(client, command);
    const char *reply = receive(client);

    DEMAND(test_starts_with(reply, success) || (*reply && strstr(failures, reply)),
           "'%s' got '%.200s'", command, reply);
    return test_starts_with(reply, success);
}

void choose_tube(struct client *client, const char *command, const char *tube)
{
    if (!attempt(client, *command == 'u' ? "USING" : "WATCHING", NO_ROOM, "%s %s", command, tube))
        _exit(0);
}

_Noreturn void hang_up_within(struct client *client, const char *command)
{
    send(client->wire->fd, command, roll(client, (int)strlen(command)), MSG_NOSIGNAL);
    _exit(0);
}

static void scrape(struct client *client)
{
    char page[1 << 16] = "";

    transmit(client, "GET /metrics HTTP/1.1\r\nHost: 127.0.0.1\r\nConnection: close\r\n");
    recv(client->wire->fd, page, sizeof page - 1, MSG_WAITALL);
    bool is_good = test_starts_with(page, "HTTP/1.1 200") && strstr(page, "beanstalkd_");
    DEMAND(is_good || client->ledger->is_restarting, "/metrics answered '%.200s'", page);
    client->ledger->scrapes += is_good;
    test_sleep(0.3);
    _exit(0);
}

/* One operator, since the ledger numbers the flushes in order. */
static void (*const roles[CLIENT_COUNT])(struct client *) = {
    operate, scrape, flood, produce, produce, put_workflow, work,
    work,    work,   work,  work,    work,    work,         work,
};

static void play(struct soak *soak, void (*role)(struct client *), uint64_t seed)
{
    struct client client = {.ledger = soak->ledger, .rng = {seed}};

    if (role == scrape)
        client.wire = dial_address("127.0.0.1", soak->http_port);
    else
        client.wire = roll(&client, 3) ? dial(soak->tls.server) : dial_tls(&soak->tls);
    soak->ledger->dialing--;
    if (role == work)
        prepare_worker(&client);
    for (double end = test_now() + roll(&client, 3000) / 1e3; test_now() < end;)
        role(&client);
}

pid_t client_start(struct soak *soak, int seat)
{
    uint64_t seed = rng_next(&soak->rng);

    soak->ledger->dialing++;
    pid_t child = fork();
    ck_assert_int_ge(child, 0);
    if (child > 0)
        return child;
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    play(soak, roles[seat], seed);
    _exit(0); /* `exit` would undo the test's scope, and stop the server */
}
