/* Talking to the server, for commands that cannot go on after a failure: these end the program
 * on a lost connection or a refusal. */
#pragma once

#include "client.h"

/* The most entries that a page of a listing may have. */
enum { PAGE_SIZE_MAX = 1000 };

/* Fails if the client has. */
void request_check(const struct client *client);

/* Reads a reply that starts with `word`. False if it is NOT_FOUND instead. */
bool request_found(struct client *client, struct reply *reply, const char *word);

/* The same, where NOT_FOUND means that the tube is unknown, which is a failure too. */
struct reply request_about_tube(struct client *client, const char *word, const char *tube);

/* The same, where any other reply is a failure. */
struct reply request_expect(struct client *client, const char *word);

/* Fails on a server older than `version`, saying that it lacks `what`. */
void request_version(const struct client *client, enum server_version version, const char *what);

/* Fails if the server would have to round a duration that the user gave. */
void request_exact(const struct client *client, nanos duration);

/* The YAML of `stats-tube`, or of `stats` if `tube` is NULL. */
struct text request_stats(struct client *client, const char *tube);

/* How many jobs that YAML counts in a set of states. */
uint64_t stats_jobs(struct text stats, unsigned states);

/* A listing that comes in pages. */
struct pager {
    char command[2 * NAME_MAX_LENGTH]; /* without its count and cursor */
    uint64_t cursor;
    bool started;
};

__attribute__((format(printf, 1, 2))) struct pager pager_new(const char *format, ...);

/* Gives the YAML of the next page. False after the last, or if the tube does not exist. */
bool pager_next(struct pager *pager, struct client *client, struct text *page);
