/* Who may connect, and with which role: --allow, --trust and --token-file. */
#pragma once

#include "protocol/command.h"

#include <sys/socket.h>

struct access;

/* Admits everyone, as an admin, until told otherwise. NULL if memory ran out. */
struct access *access_new(void);
void access_free(struct access *access);

/* These take the values of the three flags, and log the cause of a failure. `path` is borrowed. */
bool access_allow(struct access *access, const char *network);
bool access_trust(struct access *access, const char *network_and_role);
bool access_use_tokens(struct access *access, const char *path);

/* Reads the token file again; there must be one. A bad file is logged and changes nothing. */
bool access_reload(struct access *access);

bool access_admits(const struct access *access, const struct sockaddr *peer);
/* What a peer may do without a token. */
enum role access_role_of_peer(const struct access *access, const struct sockaddr *peer);

bool access_has_tokens(const struct access *access);

struct grant {
    enum role role;    /* ROLE_NONE if there is no such token */
    uint64_t token_id; /* never 0 for a known token, and the same after a reload */
};

/* Takes the same time however much of the token is right. */
struct grant access_check_token(const struct access *access, struct text token);
/* What a token that was accepted earlier gives now: ROLE_NONE if a reload has removed it. */
enum role access_role_of_token_id(const struct access *access, uint64_t token_id);
