/* Talking to the server, for commands that cannot go on after a failure: these end the program
 * on a lost connection or a refusal. */
#pragma once

#include "client.h"

/* Fails if the client has. */
void request_check(const struct client *client);

/* Reads a reply that starts with `word`. False if it is NOT_FOUND instead. */
bool request_found(struct client *client, struct reply *reply, const char *word);

/* The same, where NOT_FOUND means that the tube is unknown, which is a failure too. */
struct reply request_about_tube(struct client *client, const char *word, const char *tube);

/* The same, where nothing can be missing. */
struct reply request_expect(struct client *client, const char *word);

/* Fails on a server that lacks the additions to the protocol, saying that `what` needs them. */
void request_extended(const struct client *client, const char *what);

/* Fails if the server would have to round a duration that the user gave. */
void request_exact(const struct client *client, nanos duration);

/* The YAML of `stats-tube`, or of `stats` if `tube` is NULL. */
struct text request_stats(struct client *client, const char *tube);

/* How many jobs that YAML counts in a state, or in all if it is STATE_COUNT. */
uint64_t stats_jobs(struct text stats, enum state state);
