/* A job's body begins with a serial number, which is its place in the ledger. The rest of the body,
 * and its size, follow from that. */
#include "load.h"

#include <arpa/inet.h>
#include <inttypes.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>

enum {
    PRODUCERS = 4,
    WORKERS = 12,
    MAX_JOBS = 32 << 20,
    MAX_DEPTH = 8,
    MAX_BODY = 20000,
    /* Producers wait while the workers are this far behind. They work no further than the other. */
    MAX_BACKLOG = 6000,
    LEAST_BACKLOG = 300,
    TTR = 30,
    PROGRESS = 100,
};

struct entry {
    uint64_t id;         /* 0 unless its put was acknowledged, or a worker has seen it */
    float held_until;    /* by a worker that has not finished it; in seconds since the start */
    bool is_deleted;     /* acknowledged */
    bool may_be_deleted; /* a delete has been sent */
};

struct load {
    struct rig *rig;
    int ports[RIG_MAX_NODES], port_count;
    double started;
    pthread_t threads[PRODUCERS + WORKERS];
    atomic_bool is_stopping;
    atomic_long serials, puts, deletes, cuts, late_deletes, dials;

    pthread_mutex_t lock; /* for the rest */
    struct entry *ledger;
    char fault[256]; /* the first */
};

struct peer {
    struct load *load;
    FILE *file; /* NULL while it is not connected */
    char line[128], body[MAX_BODY + 2];
};

static void note_fault(struct load *load, const char *what, uint64_t id, const char *detail)
{
    if (!load->fault[0])
        snprintf(load->fault, sizeof load->fault, "%s: job %" PRIu64 " %.80s", what, id, detail);
}

static void note_wrong_reply(struct peer *peer, uint64_t id)
{
    pthread_mutex_lock(&peer->load->lock);
    note_fault(peer->load, "a wrong reply", id, peer->line);
    pthread_mutex_unlock(&peer->load->lock);
}

static size_t write_body(char *to, long serial)
{
    size_t size = serial % 97 == 0 ? MAX_BODY : 20 + (size_t)serial % 300;

    memset(to, 'a' + (int)(serial % 26), size);
    to[sprintf(to, "%ld", serial)] = ' ';
    return size;
}

static bool cut(struct peer *peer)
{
    fclose(peer->file);
    peer->file = NULL;
    peer->load->cuts++;
    return false;
}

/* Tries each server in turn. There are no timeouts: a server must answer, or close. */
static bool connect_once(struct peer *peer)
{
    struct load *load = peer->load;
    struct sockaddr_in address = {
        .sin_family = AF_INET,
        .sin_port = htons(load->ports[load->dials++ % load->port_count]),
        .sin_addr.s_addr = htonl(INADDR_LOOPBACK),
    };
    int fd = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);

    if (connect(fd, (struct sockaddr *)&address, sizeof address) == 0)
        return (peer->file = fdopen(fd, "r"));
    close(fd);
    test_sleep(0.005);
    return false;
}

static bool transmit(struct peer *peer, const char *bytes, size_t size)
{
    if (!peer->file && !connect_once(peer))
        return false;
    return send(fileno(peer->file), bytes, size, MSG_NOSIGNAL) == (ssize_t)size || cut(peer);
}

static bool receive_line(struct peer *peer)
{
    return (fgets(peer->line, sizeof peer->line, peer->file) && strchr(peer->line, '\n')) ||
           cut(peer);
}

/* After a line that ends in an id and a size. Returns the job's serial, or -1 if it was cut off. */
static long receive_job(struct peer *peer, uint64_t *id)
{
    char *rest, expected[MAX_BODY];

    *id = strtoull(strchr(peer->line, ' '), &rest, 10);
    size_t size = strtoul(rest, NULL, 10);
    if (size > MAX_BODY || fread(peer->body, 1, size + 2, peer->file) != size + 2) {
        cut(peer);
        return -1;
    }
    long serial = strtol(peer->body, NULL, 10);
    if (serial >= 0 && serial < peer->load->serials && write_body(expected, serial) == size &&
        memcmp(expected, peer->body, size) == 0)
        return serial;
    note_wrong_reply(peer, *id);
    return -1;
}

/* With the lock held. */
static struct entry *note_id(struct load *load, long serial, uint64_t id)
{
    struct entry *entry = &load->ledger[serial];

    if (entry->id && entry->id != id)
        note_fault(load, "one put made two jobs", id, "");
    entry->id = id;
    return entry;
}

static void put_some(struct peer *peer, int depth)
{
    struct load *load = peer->load;
    long first = atomic_fetch_add(&load->serials, depth);
    char commands[MAX_DEPTH * (MAX_BODY + 64)], *end = commands;

    for (int i = 0; i < depth; i++) {
        size_t size = write_body(peer->body, first + i);
        end += sprintf(end, "put 0 0 %d %zu\r\n%.*s\r\n", TTR, size, (int)size, peer->body);
    }
    if (!transmit(peer, commands, (size_t)(end - commands)))
        return;
    for (int i = 0; i < depth && receive_line(peer); i++) {
        if (test_starts_with(peer->line, "INSERTED ")) {
            pthread_mutex_lock(&load->lock);
            note_id(load, first + i, strtoull(strchr(peer->line, ' '), NULL, 10));
            pthread_mutex_unlock(&load->lock);
            load->puts++;
        } else if (!test_starts_with(peer->line,
                                     "OUT_OF_MEMORY")) { /* while the database is down */
            note_wrong_reply(peer, 0);
        }
    }
}

static void *produce(void *context)
{
    struct load *load = context;
    struct peer peer = {.load = load};

    for (int round = 0; !load->is_stopping && load->serials < MAX_JOBS - 1000; round++) {
        if (load->puts - load->deletes < MAX_BACKLOG)
            put_some(&peer, 1 + round % MAX_DEPTH);
        test_sleep(0.005);
    }
    if (peer.file)
        fclose(peer.file);
    return NULL;
}

static double seconds(const struct load *load)
{
    return test_now() - load->started;
}

/* Tries until it has an answer, on new connections if need be. */
static void finish_job(struct peer *peer, struct entry *entry, uint64_t id, double safe_until)
{
    struct load *load = peer->load;
    char command[64];
    int length = sprintf(command, "delete %" PRIu64 "\r\n", id), tries = 1;

    while (!transmit(peer, command, (size_t)length) || !receive_line(peer) ||
           test_starts_with(peer->line, "OUT_OF_MEMORY"))
        tries++;
    bool is_deleted = strcmp(peer->line, "DELETED\r\n") == 0;

    pthread_mutex_lock(&load->lock);
    if (is_deleted && entry->is_deleted)
        note_fault(load, "deleted twice", id, "");
    else if (!is_deleted && strcmp(peer->line, "NOT_FOUND\r\n") != 0)
        note_fault(load, "a wrong reply", id, peer->line);
    else if (!is_deleted && tries == 1 && seconds(load) < safe_until)
        note_fault(load, "a reservation was lost", id, "");
    entry->is_deleted |= is_deleted;
    entry->held_until = 0;
    pthread_mutex_unlock(&load->lock);
    load->deletes++;
    load->late_deletes += is_deleted && tries > 1;
}

static void work_once(struct peer *peer)
{
    static const char command[] = "reserve-with-timeout 1\r\n";
    struct load *load = peer->load;
    double safe_until = seconds(load) + TTR - 1;
    uint64_t id;

    if (!transmit(peer, command, strlen(command)) || !receive_line(peer) ||
        test_starts_with(peer->line, "TIMED_OUT") || test_starts_with(peer->line, "OUT_OF_MEMORY"))
        return;
    if (!test_starts_with(peer->line, "RESERVED ")) {
        note_wrong_reply(peer, 0);
        return;
    }
    long serial = receive_job(peer, &id);
    if (serial < 0)
        return;

    pthread_mutex_lock(&load->lock);
    struct entry *entry = note_id(load, serial, id);
    if (entry->is_deleted)
        note_fault(load, "a deleted job came back", id, "");
    else if (seconds(load) < entry->held_until)
        note_fault(load, "two workers held one job", id, "");
    entry->held_until = (float)safe_until;
    entry->may_be_deleted = true;
    pthread_mutex_unlock(&load->lock);

    test_sleep(0.002);
    finish_job(peer, entry, id, safe_until);
}

static void *work(void *context)
{
    struct load *load = context;
    struct peer peer = {.load = load};

    while (!load->is_stopping) {
        if (load->puts - load->deletes > LEAST_BACKLOG)
            work_once(&peer);
        else
            test_sleep(0.005);
    }
    if (peer.file)
        fclose(peer.file);
    return NULL;
}

struct load *load_start(struct rig *rig)
{
    struct load *load = test_keep(calloc(1, sizeof *load));

    load->rig = rig;
    load->started = test_now();
    load->ledger = test_keep(calloc(MAX_JOBS, sizeof *load->ledger));
    pthread_mutex_init(&load->lock, NULL);
    for (; load->port_count < rig->node_count; load->port_count++)
        load->ports[load->port_count] = rig->nodes[load->port_count].server->port;
    for (int i = 0; i < PRODUCERS + WORKERS; i++)
        ck_assert_int_eq(
            pthread_create(&load->threads[i], NULL, i < PRODUCERS ? produce : work, load), 0);
    load_await_progress(load);
    return load;
}

static void expect_no_fault(struct load *load)
{
    pthread_mutex_lock(&load->lock);
    ck_assert_msg(!load->fault[0], "%s", load->fault);
    pthread_mutex_unlock(&load->lock);
}

void load_await_progress(struct load *load)
{
    long puts = load->puts + PROGRESS, deletes = load->deletes + PROGRESS;

    expect_no_fault(load);
    AWAIT_MSG(load->puts >= puts && load->deletes >= deletes, "the load is stuck: %s",
              rig_last_lines(load->rig));
}

/* With the reply to its `peek`. */
static void audit_job(struct peer *peer, long serial)
{
    const struct entry *entry = &peer->load->ledger[serial];
    uint64_t id;

    if (!receive_line(peer))
        ck_abort_msg("the audit was cut off: %s", rig_last_lines(peer->load->rig));
    if (!test_starts_with(peer->line, "FOUND ")) {
        if (!entry->may_be_deleted)
            note_fault(peer->load, "an acknowledged job was lost", entry->id, peer->line);
    } else if (receive_job(peer, &id) != serial) {
        note_fault(peer->load, "an id belongs to another job", entry->id, "");
    } else if (entry->is_deleted) {
        note_fault(peer->load, "a deleted job came back", entry->id, "");
    }
}

static void audit_jobs(struct load *load)
{
    enum { PAGE = 1000 };
    struct peer peer = {.load = load};

    for (long first = 0; first < load->serials; first += PAGE) {
        char commands[PAGE * 32], *end = commands;
        for (long serial = first; serial < first + PAGE; serial++) {
            if (load->ledger[serial].id)
                end += sprintf(end, "peek %" PRIu64 "\r\n", load->ledger[serial].id);
        }
        AWAIT(transmit(&peer, commands, (size_t)(end - commands)));
        for (long serial = first; serial < first + PAGE; serial++) {
            if (load->ledger[serial].id)
                audit_job(&peer, serial);
        }
    }
    fclose(peer.file);
}

static int compare_ids(const void *a, const void *b)
{
    uint64_t first = ((const struct entry *)a)->id, second = ((const struct entry *)b)->id;
    return (first > second) - (first < second);
}

void load_audit(struct load *load, const char *label)
{
    load_await_progress(load);
    load->is_stopping = true;
    for (int i = 0; i < PRODUCERS + WORKERS; i++)
        pthread_join(load->threads[i], NULL);

    audit_jobs(load);
    qsort(load->ledger, (size_t)load->serials, sizeof *load->ledger, compare_ids);
    for (long i = 1; i < load->serials; i++) {
        if (load->ledger[i].id && load->ledger[i].id == load->ledger[i - 1].id)
            note_fault(load, "an id was issued twice", load->ledger[i].id, "");
    }
    expect_no_fault(load);
    printf("%s: %ld puts acknowledged and accounted for, %ld jobs worked (%ld deleted on a new "
           "connection), %ld connections cut\n",
           label, load->puts, load->deletes, load->late_deletes, load->cuts);
}
