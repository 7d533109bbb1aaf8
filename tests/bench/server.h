/* Starts the server of one trial, on ports of its own, with its files in the current directory. */
#pragma once

#include "wire.h"

#include <sched.h>
#include <sys/types.h>

/* Whose figures a line of the report shows. CONTROL is our server again, on another row. */
enum role { OURS, DEBIAN, FLOOR, CONTROL, OURS_NO_SPIN, PEER, RUNNING };

struct contender {
    enum role role;
    const char *name;
    /* The program; for RUNNING, the address. */
    const char *path;
    /* What makes it sync before each reply. */
    const char *sync_flag;
};

/* How a row wants its server. */
struct setup {
    enum { IN_MEMORY, SYNC_LATER, SYNC_FIRST } log;
    enum { TCP, UNIX_SOCKET, TLS } transport;
    /* With TLS: the key is RSA of 4,096 bits instead of P-256; clients resume their sessions. */
    bool rsa, resumes;
    bool http;
    bool huge_jobs;
    /* Each sync takes 2 ms longer, as on a cloud volume. */
    bool slow_sync;
    /* Which of two servers on PostgreSQL the row talks to. The trial fills in the URL. */
    enum { ALONE, AT_ACTIVE, AT_STANDBY } failover;
    const char *postgres;
};

struct cores {
    cpu_set_t server, generator, both;
};

enum { ARGUMENT_LIMIT = 24 };

struct server {
    /* 0 for a server that was already running. */
    pid_t pid;
    /* Of the stunnel in front of it, or 0. */
    pid_t tunnel;
    /* Without TLS, and as the row wants it. */
    struct address plain, address;
    struct address http;
    const char *argv[ARGUMENT_LIMIT];
    const struct cores *cores;
};

#define LOG_DIRECTORY "log"

/* A loopback port that nobody else is given. */
struct address server_claim_port(void);

/* Returns once it answers. One that refuses the setup ends the trial as n/a. */
void server_start(struct server *server, const struct contender *contender, struct setup setup,
                  const struct cores *cores);
void server_stop(struct server *server);
/* Starts a stopped server as before, and returns once it answers. */
void server_resume(struct server *server);

/* Seconds used so far, stunnel's included. */
double server_cpu(const struct server *server);
/* Bytes that the log occupies. */
double server_disk(void);
