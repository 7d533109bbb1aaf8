/* One HTTP request and its response.
 *
 * A handler either writes the whole body into `text`, or sets a `source` that produces it a little
 * at a time, as the client takes it and within the turn's time slice. While a source has nothing to
 * give, the exchange is parked: see http.c. */
#pragma once

#include "base/buffer.h"
#include "deadline.h"
#include "http/http.h"

#include <microhttpd.h>

/* libmicrohttpd has renamed this status since 0.9.72, and warns of the old name. */
enum { HTTP_CONTENT_TOO_LARGE = 413 };

struct http {
    struct ev_loop *loop;
    struct service *service;
    struct http_settings settings;
    bool is_loopback;

    struct MHD_Daemon *daemon;
    struct http_sockets *sockets;
    struct tls_proxy *tls_proxy; /* NULL for plain HTTP */
    ev_timer alarm;
    ev_prepare run_phase, reply_phase;
    bool is_due, has_run;

    nanos slice_ends;            /* responses grow no further in this turn of the loop */
    struct list parked;          /* exchanges with nothing to send, the next to be served first */
    struct list remote_requests; /* see relayed.h */
};

enum { RELAYED_HEADER_SIZE = 64 };

struct exchange;

/* Where a response's body comes from, when it is not all written at once. */
struct source {
    /* Adds a little to the exchange's `text`, and sets `is_complete` at the end. */
    void (*produce)(struct exchange *exchange);
    /* NULL if the state holds on to nothing. */
    void (*close)(struct exchange *exchange);
    /* Whether `produce` could do nothing now. NULL if it always can. */
    bool (*is_waiting)(struct exchange *exchange);
    /* Takes a piece of the request's body. NULL if there can be none. */
    void (*take)(struct exchange *exchange, struct text piece);
};

struct exchange {
    struct http *http;
    struct MHD_Connection *connection; /* NULL, like `deadline`, if a standby passed it on */
    struct deadline *deadline;         /* the connection's, paused while the exchange is parked */
    struct list link;                  /* in `parked` */
    enum role role;
    bool is_post;
    uint64_t body_size; /* of the request */
    uint64_t action;    /* the number of its receipt, or 0 */

    unsigned status;
    const char *content_type;
    const char *allowed_methods;
    const char *duplicate; /* why a put added nothing, or NULL */
    struct buffer text;    /* the unsent response; if it has `failed`, the connection is closed */
    bool is_complete;
    void (*serve)(struct exchange *exchange); /* a handler that has yet to get its turn */
    const struct source *source;
    void *state; /* the source's */

    /* At the active server: a request that a standby has passed on. See relayed.h. */
    struct {
        const char *peer;
        struct text parameters;
    } remote;
    /* At a standby: the active server's response. */
    struct {
        char content_type[RELAYED_HEADER_SIZE], duplicate[RELAYED_HEADER_SIZE];
        char run[RELAYED_HEADER_SIZE];
        bool is_in_doubt; /* the answer does not say whether the action was done */
    } relayed;
};

/* NULL if memory ran out. */
struct exchange *exchange_new(struct http *http, struct MHD_Connection *connection,
                              struct deadline *deadline);
void exchange_free(struct exchange *exchange);

static inline struct engine *exchange_engine(const struct exchange *exchange)
{
    return exchange->http->service->engine;
}

/* NULL if it is absent. */
const char *exchange_header(const struct exchange *exchange, const char *name);
/* A decoded parameter of the query, with NULL for `data` if it is absent. */
struct text exchange_parameter(const struct exchange *exchange, const char *name);

void exchange_peer(const struct exchange *exchange, char address[ADDRESS_TEXT_SIZE]);

/* Makes the whole response one line of text. */
void exchange_answer(struct exchange *exchange, unsigned status, const char *line);
/* The same, for a check to return: it is always false. */
bool exchange_refuse(struct exchange *exchange, unsigned status, const char *why);

/* Lets `source` write the body, and returns `state_size` cleared bytes for its `state`, or NULL. */
void *exchange_stream(struct exchange *exchange, const struct source *source, size_t state_size);

/* Has the source write some more. False if there is nothing to send yet. */
bool exchange_produce(struct exchange *exchange);
/* The same, but false also means that it is parked until there is. */
bool exchange_produce_or_park(struct exchange *exchange);

/* For libmicrohttpd's request handler, which is called again if the response cannot begin yet. */
enum MHD_Result exchange_respond(struct exchange *exchange);

bool exchange_is_waiting(struct exchange *exchange);
/* Takes a parked exchange. */
void exchange_resume(struct exchange *exchange);
