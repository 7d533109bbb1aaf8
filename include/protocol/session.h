/* One conversation in the beanstalk protocol: bytes in, bytes out. It does no I/O. Its host feeds
 * it what arrives, keeps what it does not take, and sends its output. */
#pragma once

#include "engine/client.h"
#include "protocol/outcome.h"
#include "protocol/output.h"
#include "protocol/service.h"

enum {
    /* A session with this much unsent output runs no further command. */
    SESSION_OUTPUT_LIMIT = 256 * 1024,
    /* The same while the service is short of buffers. */
    SESSION_SHORT_OUTPUT_LIMIT = 512,
    /* While it is short, only one session at a time may build a sliced reply longer than this. */
    SESSION_LONG_REPLY = 12 * 1024,
    SESSION_ADDRESS_SIZE = 128,
};

struct session;

struct session_host {
    /* The session has new output, can go on, or is over. Must only take note. */
    void (*wake)(struct session *session);
    /* Writes the peer's address. */
    void (*describe)(const struct session *session, char address[SESSION_ADDRESS_SIZE]);
    /* The role that a token gives, or ROLE_NONE. NULL if there are no tokens. To answer later, it
     * pauses the session and returns ROLE_NONE. */
    enum role (*authenticate)(struct session *session, struct text token);
    /* Its sessions are not connections: `stats` does not count them, nor `list-connections`. */
    bool is_http;
};

/* Private to the protocol. Hosts use the functions at the end of this file. */
enum session_phase {
    /* Taking input. */
    PHASE_LINE,
    PHASE_BODY,
    PHASE_REFUSED_BODY,
    PHASE_BAD_LINE,             /* dropping the rest of a line that has been answered */
    PHASE_BAD_LINE_BEFORE_BODY, /* the same, and then its body if that has been sent */
    PHASE_BAD_BODY,
    /* Going on at the next session_feed, with no need of input. */
    PHASE_SLICING,
    /* Waiting for the engine. */
    PHASE_RESERVING,
    PHASE_IN_TASK,
    /* Waiting for the host: see session_pause. */
    PHASE_PAUSED,
    /* Over. The host sends what output is left, and closes. */
    PHASE_ENDED,
    /* Over. The host closes at once. */
    PHASE_ABORTED,
};

/* Where a command that works in slices has got to, or what one that waits has yet to answer. */
union cursor {
    uint64_t id;
    void *pointer;
};

struct session {
    struct service *service;
    const struct session_host *host;
    struct client *client; /* NULL once the session is over */
    struct output *output; /* NULL while there is none */
    char *audited_line;    /* of the command in progress, if its outcome is to be logged */
    union {
        struct body *body; /* that is arriving */
        const struct slicer *slicer;
        const char *task_reply; /* the word that will give a task's count */
    };
    union {
        uint64_t remaining; /* of a body */
        union cursor cursor;
    };
    uint64_t id;                  /* 0 unless it is a connection */
    uint32_t opened, last_active; /* in seconds since the service started */
    uint8_t phase;                /* enum session_phase */
    uint8_t role;                 /* enum role */
    uint8_t outcome;              /* enum outcome, of the latest command */
    uint8_t tubes_in_doubt; /* after a malformed use or watch: the flags of commands to refuse */
    uint8_t failed_logins;
    bool is_in_standard_command; /* while one is refused for the role */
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

/* Drops output that output_peek offered and that has been sent. */
void session_sent(struct session *session, size_t count);

/* Runs no more commands, while another server checks a token, or runs the commands instead. */
void session_pause(struct session *session);
/* Answers the `auth` that it was paused in, and goes on. */
void session_answer_auth(struct session *session, enum role role);
/* Adds the other server's replies to the output. */
void session_add_output(struct session *session, struct text replies);

/* Call before it ends, to keep its jobs reserved for their worker to claim again. */
void session_leave_jobs(struct session *session);

/* Ends a wait in `reserve` if the new role does not allow one. */
void session_set_role(struct session *session, enum role role);
/* The peer will send no more, so `reserve` waits no longer. Input already sent can still be fed. */
void session_hang_up(struct session *session);
/* Both give back the session's jobs and run no more commands. The first keeps its unsent output. */
void session_end(struct session *session);
void session_abort(struct session *session);

static inline bool session_is_over(const struct session *session)
{
    return session->phase >= PHASE_ENDED;
}

/* Over, and its output is not to be sent. */
static inline bool session_is_aborted(const struct session *session)
{
    return session->phase == PHASE_ABORTED;
}

static inline bool session_is_reserving(const struct session *session)
{
    return session->phase == PHASE_RESERVING;
}

/* The engine will answer its command later, and the host will be woken. */
static inline bool session_awaits_engine(const struct session *session)
{
    return session->phase == PHASE_RESERVING || session->phase == PHASE_IN_TASK;
}

/* It is to be fed again, even with no input. */
static inline bool session_is_slicing(const struct session *session)
{
    return session->phase == PHASE_SLICING;
}

/* It cannot go on with a long reply until memory is freed. Nothing wakes the host for that. */
static inline bool session_awaits_buffers(const struct session *session)
{
    const struct service *service = session->service;
    return session_is_slicing(session) && session->output->unfinished > SESSION_LONG_REPLY &&
           service->long_reply != session && service_holds_up_long_replies(service);
}

/* It has accepted a command's line, and wants the body and its CRLF. */
static inline bool session_wants_body(const struct session *session)
{
    return session->phase == PHASE_BODY;
}

/* The bytes of a body that are still to come, whether they will be kept or dropped. */
static inline uint64_t session_body_left(const struct session *session)
{
    bool is_in_body = session->phase == PHASE_BODY || session->phase == PHASE_REFUSED_BODY;
    return is_in_body ? session->remaining : 0;
}

/* What its output adds to the service's `buffered`. */
static inline size_t session_buffered(const struct session *session)
{
    return session->output ? session->output->counted : 0;
}

static inline enum outcome session_outcome(const struct session *session)
{
    return session->outcome;
}

static inline bool session_can_run(const struct session *session)
{
    const struct service *service = session->service;

    if (session->phase != PHASE_LINE || !session->output)
        return session->phase <= PHASE_SLICING && !session_awaits_buffers(session);
    size_t unsent = output_length(session->output);
    return service->long_reply != session &&
           (unsent < SESSION_SHORT_OUTPUT_LIMIT ||
            (unsent < SESSION_OUTPUT_LIMIT && !service_is_short_of_buffers(service)));
}
