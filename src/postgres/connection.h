/* One connection to PostgreSQL, made when it is first needed and again after any failure. All but
 * connection_interrupt block, and are for the thread that owns it. */
#pragma once

#include "database.h"

#include <libpq-fe.h>
#include <pthread.h>

struct connection {
    const char *url, *queue;
    PGconn *pg;                         /* NULL while there is none */
    char warning[CLUSTER_PROBLEM_SIZE]; /* from the last statement, or "" */
    bool is_direct;                     /* no pooler is in between, so the session stays the same */
    bool has_prepared;

    /* The last read's answer. */
    PGresult *result;
    struct row *rows;

    pthread_mutex_t mutex; /* for these two: */
    int socket;            /* a duplicate of libpq's, or -1 */
    bool is_interrupted;
};

enum { MAX_PARAMETERS = 20 };

/* A statement's parameters, all in binary. Start with all zero. */
struct parameters {
    int count;
    const char *values[MAX_PARAMETERS];
    int lengths[MAX_PARAMETERS], formats[MAX_PARAMETERS];
    uint64_t numbers[MAX_PARAMETERS];
};

/* Logs what is wrong with it, without quoting any of it. */
bool connection_check_url(const char *url);

void connection_init(struct connection *connection, const char *url, const char *queue);
void connection_free(struct connection *connection);

/* Connects if need be, and makes the tables if need be. False if that has failed the request. */
bool connection_ensure(struct connection *connection, struct request *request);
/* The result in binary, for the caller to clear. NULL if it has failed the request. */
PGresult *connection_run(struct connection *connection, struct request *request, const char *sql,
                         const struct parameters *parameters);
/* The same for the one statement that is run most, which is parsed only once where that can be. */
PGresult *connection_run_prepared(struct connection *connection, struct request *request,
                                  const char *sql, const struct parameters *parameters);
/* Marks the request as failed, with the message on one line. */
void connection_fail(struct request *request, const char *message);

/* The IP address of this end, which is loopback's for a Unix socket. */
void connection_local_host(const struct connection *connection, char host[CLUSTER_ADDRESS_SIZE]);

/* From any thread: fails the statement in progress, and all later ones. */
void connection_interrupt(struct connection *connection);

/* In queries.c: runs the request, and gives it its outcome. */
void connection_serve(struct connection *connection, struct request *request);
