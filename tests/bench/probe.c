#include "probe.h"

#include "util.h"

#include <math.h>
#include <pthread.h>
#include <stdatomic.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

static const char QUESTION[] = "list-tube-used\r\n", ANSWER[] = "USING default\r\n";

struct probe {
    int fd;
    pthread_t thread;
    atomic_bool stopping;
    double worst;
};

static struct timespec receive_answer(int fd)
{
    char text[sizeof ANSWER] = {0};
    _Alignas(struct cmsghdr) char control[CMSG_SPACE(sizeof(struct timespec))];
    struct msghdr message = {.msg_iov = &(struct iovec){text, sizeof text - 1},
                             .msg_iovlen = 1,
                             .msg_control = control,
                             .msg_controllen = sizeof control};
    if (recvmsg(fd, &message, MSG_WAITALL) < 0 || strcmp(text, ANSWER) != 0)
        fail("the probe got a wrong reply, or none");

    /* The kernel starts to stamp packets a moment after it is asked to. */
    struct timespec arrival;
    const struct cmsghdr *stamp = CMSG_FIRSTHDR(&message);
    if (stamp)
        memcpy(&arrival, CMSG_DATA(stamp), sizeof arrival);
    else
        clock_gettime(CLOCK_REALTIME, &arrival);
    return arrival;
}

static double ask(int fd)
{
    struct timespec sent;
    clock_gettime(CLOCK_REALTIME, &sent);
    if (send(fd, QUESTION, sizeof QUESTION - 1, MSG_NOSIGNAL) < 0)
        fail_errno("send");
    struct timespec arrival = receive_answer(fd);
    return (double)(arrival.tv_sec - sent.tv_sec) + (double)(arrival.tv_nsec - sent.tv_nsec) * 1e-9;
}

static void *keep_asking(void *argument)
{
    struct probe *probe = argument;
    do {
        probe->worst = fmax(probe->worst, ask(probe->fd));
        sleep_for(0.0005);
    } while (!probe->stopping);
    return NULL;
}

struct probe *probe_start(const struct address *address)
{
    struct probe *probe = allocate(sizeof *probe);
    probe->fd = address_connect(address);
    if (probe->fd < 0 || setsockopt(probe->fd, SOL_SOCKET, SO_TIMESTAMPNS, &(int){1}, sizeof(int)))
        fail_errno("cannot connect the probe");
    ask(probe->fd);
    if (pthread_create(&probe->thread, NULL, keep_asking, probe) != 0)
        fail("cannot start the probe");
    return probe;
}

double probe_stop(struct probe *probe)
{
    probe->stopping = true;
    pthread_join(probe->thread, NULL);
    double worst = probe->worst;
    close(probe->fd);
    free(probe);
    return worst;
}
