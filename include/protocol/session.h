/* One conversation in the beanstalk protocol: bytes in, bytes out. It does no I/O. Its host feeds
 * it what arrives, keeps what it does not take, and sends its output. */
#pragma once

#include "engine/client.h"
#include "protocol/output.h"
#include "protocol/service.h"

/* A session with this much unsent output runs no further command. */
enum { SESSION_OUTPUT_LIMIT = 256 * 1024, SESSION_ADDRESS_SIZE = 128 };

struct session;

struct session_host {
    /* The session has new output, can go on, or is over. Must only take note. */
    void (*wake)(struct session *session);
    /* Writes the peer's address. NULL for sessions that are not connections: `stats` does not count
     * those, nor `list-connections` show them. */
    void (*describe)(const struct session *session, char address[SESSION_ADDRESS_SIZE]);
    /* The role that a token gives, or ROLE_NONE. NULL if there are no tokens. */
    enum role (*authenticate)(struct session *session, struct text token);
};

enum session_phase {
    /* Taking input. */
    PHASE_LINE,
    PHASE_BODY,
    PHASE_REFUSED_BODY,
    PHASE_BAD_LINE,     /* dropping the rest of a line that has been answered */
    PHASE_BAD_PUT_LINE, /* the same, and then its body if that has been sent */
    PHASE_BAD_PUT_BODY,
    /* Going on at the next session_feed, with no need of input. */
    PHASE_LISTING,
    /* Waiting for the engine. */
    PHASE_RESERVING,
    PHASE_IN_TASK,
    /* Over. The host sends what output is left, and closes. */
    PHASE_ENDED,
    PHASE_ENDED_BY_HTTP,
    /* Over. The host closes at once. */
    PHASE_ABORTED,
};

struct session {
    struct service *service;
    const struct session_host *host;
    struct client *client; /* NULL once the session is over */
    struct output *output; /* NULL while there is none */
    union {
        struct job *job;        /* whose body is arriving */
        struct tube *next_tube; /* held, for a listing to go on at; NULL if of connections */
        const char *task_reply; /* the word that will give a task's count; NULL for set-policy */
    };
    union {
        uint64_t remaining; /* of a body */
        uint64_t next_id;   /* of the connection at which a listing goes on */
    };
    uint64_t id;
    uint32_t opened, last_active; /* in seconds since the service started */
    uint8_t phase;                /* enum session_phase */
    uint8_t role;                 /* enum role; the host may change it between calls */
    uint8_t failed_logins;
    bool peer_hung_up;
};

/* False if memory ran out; there is then nothing to close. */
bool session_open(struct session *session, struct service *service, const struct session_host *host,
                  enum role role);
void session_close(struct session *session);

/* Runs the commands in `input`, and returns how many bytes it took. It stops at part of a line,
 * when session_can_run turns false, or after its share of work; in that last case it sets
 * `*has_more_to_do`. `more_is_coming` says that the peer has already sent more than this. */
size_t session_feed(struct session *session, struct text input, bool more_is_coming,
                    bool *has_more_to_do);

/* Where the rest of an arriving body goes, if the host would rather read it straight there; empty
 * at other times. session_took_body then says how much it wrote. */
struct iovec session_body_space(const struct session *session);
void session_took_body(struct session *session, size_t count);

/* The peer will send no more, so `reserve` waits no longer. Input already sent can still be fed. */
void session_hang_up(struct session *session);
/* Gives back the session's jobs and runs no more commands. `phase` is one of the last three. */
void session_end(struct session *session, enum session_phase phase);

/* Drops output that output_peek offered and that has been sent. */
void session_sent(struct session *session, size_t count);

static inline bool session_is_over(const struct session *session)
{
    return session->phase >= PHASE_ENDED;
}

static inline bool session_can_run(const struct session *session)
{
    if (session->phase == PHASE_LINE && session->output)
        return output_length(session->output) < SESSION_OUTPUT_LIMIT;
    return session->phase <= PHASE_LISTING;
}
