/* The floor: a server that keeps no jobs, never sleeps, and answers put, reserve and delete with
 * canned replies. What it achieves is what the kernel and the generator allow. */
#include "util.h"
#include "wire.h"
#include "write.h"

#include <sys/epoll.h>
#include <unistd.h>

enum { EVENTS_PER_TURN = 256, LINE_LIMIT = 64 };

struct floor {
    int epoll, listener;
    uint64_t inserted, reserved;
    /* The first body that was put, with its CRLF. Every reserve gets it. */
    char *body;
    size_t body_size;
};

static void watch(const struct floor *floor, int operation, struct wire *wire, uint32_t events)
{
    struct epoll_event event = {events, {.ptr = wire}};
    if (epoll_ctl(floor->epoll, operation, wire ? wire->fd : floor->listener, &event) < 0)
        fail_errno("epoll_ctl");
}

/* Where the body that follows this put line ends; NULL if it is still arriving. */
static char *skip_body(struct floor *floor, const struct bytes *in, char *body)
{
    if (!floor->body) {
        const char *space = memrchr(in->start, ' ', (size_t)(body - in->start));
        floor->body_size = space ? strtoul(space, NULL, 10) : 0;
    }
    size_t size = floor->body_size + 2;
    if ((size_t)(in->end - body) < size)
        return NULL;
    if (!floor->body)
        floor->body = memcpy(allocate(size), body, size);
    return body + size;
}

static char *write_reply(struct floor *floor, char verb, char *out)
{
    if (verb == 'p')
        return string_write(number_write(string_write(out, "INSERTED "), ++floor->inserted),
                            "\r\n");
    if (verb == 'd')
        return string_write(out, "DELETED\r\n");
    if (verb != 'r' || !floor->body)
        return string_write(out, "UNKNOWN_COMMAND\r\n");
    out = string_write(number_write(string_write(out, "RESERVED "), ++floor->reserved), " ");
    out = string_write(number_write(out, floor->body_size), "\r\n");
    return mempcpy(out, floor->body, floor->body_size + 2);
}

static void answer(struct floor *floor, struct bytes *in, struct bytes *out)
{
    for (char *next; (next = memchr(in->start, '\n', bytes_size(in))); in->start = next) {
        next = *in->start == 'p' ? skip_body(floor, in, next + 1) : next + 1;
        if (!next)
            break;
        out->end = write_reply(floor, *in->start, bytes_room(out, LINE_LIMIT + floor->body_size));
    }
    bytes_recycle(in);
}

static void serve(struct floor *floor, struct wire *wire, uint32_t events)
{
    if (!wire_receive(wire)) {
        wire_close(wire);
        free(wire);
        return;
    }
    answer(floor, &wire->in, &wire->out);
    bool sent = wire_send(wire);
    if (!sent || events & EPOLLOUT)
        watch(floor, EPOLL_CTL_MOD, wire, sent ? EPOLLIN : EPOLLIN | EPOLLOUT);
}

static void admit(const struct floor *floor)
{
    struct wire *wire = allocate(sizeof *wire);
    *wire = wire_adopt(accept(floor->listener, NULL, NULL));
    watch(floor, EPOLL_CTL_ADD, wire, EPOLLIN);
}

static int listen_on(struct address address)
{
    int fd = socket(address.socket.ss_family, SOCK_STREAM, 0);
    if (fd < 0 || setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &(int){1}, sizeof(int)) < 0 ||
        bind(fd, (struct sockaddr *)&address.socket, address.size) < 0 || listen(fd, SOMAXCONN) < 0)
        fail_errno("cannot listen on %s", address.text);
    return fd;
}

static struct address read_options(int argc, char **argv)
{
    const char *host = "127.0.0.1", *port = NULL;
    for (int option; (option = getopt(argc, argv, "l:p:")) != -1;) {
        if (option == '?')
            fail("usage: floor [-l HOST] -p PORT, or floor -l unix:PATH");
        *(option == 'l' ? &host : &port) = optarg;
    }
    return address_parse(port ? string_of("%s:%s", host, port) : host);
}

int main(int argc, char **argv)
{
    struct floor floor = {epoll_create1(0), .listener = listen_on(read_options(argc, argv))};
    watch(&floor, EPOLL_CTL_ADD, NULL, EPOLLIN);
    for (;;) {
        struct epoll_event events[EVENTS_PER_TURN];
        int count = epoll_wait(floor.epoll, events, EVENTS_PER_TURN, 0);
        for (int i = 0; i < count; i++) {
            if (events[i].data.ptr)
                serve(&floor, events[i].data.ptr, events[i].events);
            else
                admit(&floor);
        }
    }
}
