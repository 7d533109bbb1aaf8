#include "load.h"

#include "steps.h"
#include "talk.h"
#include "util.h"

#include <assert.h>
#include <sys/epoll.h>

enum { EVENTS_PER_TURN = 256 };

struct client {
    struct crew *crew;
    struct wire wire;
    struct batch batch;
    unsigned position;
    double sent_at;
};

struct crew {
    struct load *load;
    struct script script;
    uint64_t jobs_left;
    unsigned busy;
    struct client clients[];
};

void load_init(struct load *load, const struct address *address, struct ledger ledger)
{
    *load = (struct load){address, ledger, .epoll = epoll_create1(EPOLL_CLOEXEC)};
    if (load->epoll < 0)
        fail_errno("epoll_create1");
}

static void client_poll(struct client *client, int operation, uint32_t events)
{
    struct epoll_event event = {events, {.ptr = client}};
    if (epoll_ctl(client->crew->load->epoll, operation, client->wire.fd, &event) < 0)
        fail_errno("epoll_ctl");
}

static void choose_tubes(struct wire *wire, const struct plan *plan)
{
    if (plan->tube) {
        talk_say(wire, "use %s\r\nwatch %s\r\nignore default", plan->tube, plan->tube);
        talk_expect(wire, "USING");
        talk_expect(wire, "WATCHING");
        talk_expect(wire, "WATCHING");
    }
    for (unsigned i = 0; i < plan->watched_tubes; i++)
        talk_say(wire, "watch t%u", i);
    for (unsigned i = 0; i < plan->watched_tubes; i++)
        talk_expect(wire, "WATCHING");
    bytes_recycle(&wire->in);
}

static void client_connect(struct client *client)
{
    client->wire = wire_open(client->crew->load->address);
    choose_tubes(&client->wire, &client->crew->script.plan);
    client_poll(client, EPOLL_CTL_ADD, EPOLLIN);
}

static bool client_take_jobs(struct client *client)
{
    struct crew *crew = client->crew;
    unsigned depth = crew->script.plan.depth;
    client->position = 0;
    client->batch.size = crew->jobs_left < depth ? (unsigned)crew->jobs_left : depth;
    client->batch.answered = 0;
    crew->jobs_left -= client->batch.size;
    return client->batch.size > 0;
}

static void client_send_next(struct client *client, double time)
{
    struct script *script = &client->crew->script;
    if (script->plan.script[client->position] == RECONNECT) {
        wire_close(&client->wire);
        client_connect(client);
        client->position++;
    }
    bool between_jobs = client->position == 0 || script->plan.script[client->position] == END;
    if (between_jobs && !client_take_jobs(client)) {
        client->crew->busy--;
        return;
    }
    client->batch.step = script->plan.script[client->position++];
    client->sent_at = time;
    steps_write(script, &client->batch, &client->wire.out);
    if (!wire_send(&client->wire))
        client_poll(client, EPOLL_CTL_MOD, EPOLLIN | EPOLLOUT);
}

static void client_receive(struct client *client)
{
    struct batch *batch = &client->batch;
    unsigned before = batch->answered;
    if (!wire_receive(&client->wire))
        fail("the server closed a connection");
    steps_check(&client->crew->script, batch, &client->wire.in);
    bytes_recycle(&client->wire.in);
    if (batch->answered == before)
        return;

    double time = now();
    latency_add(&client->crew->load->latency, time - client->sent_at, batch->answered - before);
    if (batch->answered == batch->size)
        client_send_next(client, time);
}

struct crew *load_hire(struct load *load, struct plan plan)
{
    assert(plan.connections > 0 && plan.script[SCRIPT_LIMIT - 1] == END);
    plan.depth = plan.depth ? plan.depth : 1;
    struct crew *crew = allocate(sizeof *crew + plan.connections * sizeof(struct client));
    crew->load = load;
    crew->script = (struct script){plan, &load->ledger, .rng = {1}};
    crew->jobs_left = plan.jobs ? plan.jobs : UINT64_MAX;
    crew->busy = plan.connections;
    for (struct client *client = crew->clients; client < crew->clients + plan.connections;
         client++) {
        client->crew = crew;
        client->batch.ids = allocate(plan.depth * sizeof(uint64_t));
        client_connect(client);
    }
    for (unsigned i = 0; i < plan.connections; i++)
        client_send_next(&crew->clients[i], now());
    return crew;
}

void load_dismiss(struct crew *crew)
{
    for (unsigned i = 0; i < crew->script.plan.connections; i++) {
        wire_close(&crew->clients[i].wire);
        free(crew->clients[i].batch.ids);
    }
    free(crew);
}

void load_turn(struct load *load)
{
    struct epoll_event events[EVENTS_PER_TURN];
    int count = epoll_wait(load->epoll, events, EVENTS_PER_TURN, load->sleeps ? 1 : 0);
    for (int i = 0; i < count; i++) {
        struct client *client = events[i].data.ptr;
        if (events[i].events & EPOLLOUT && wire_send(&client->wire))
            client_poll(client, EPOLL_CTL_MOD, EPOLLIN);
        if (events[i].events & ~EPOLLOUT)
            client_receive(client);
    }
}

void load_run_for(struct load *load, double seconds)
{
    for (double end = now() + seconds; now() < end;)
        load_turn(load);
}

void load_finish(struct crew *crew)
{
    assert(crew->script.plan.jobs > 0);
    while (crew->busy)
        load_turn(crew->load);
}

void load_do(struct load *load, struct plan plan)
{
    struct crew *crew = load_hire(load, plan);
    load_finish(crew);
    load_dismiss(crew);
}
