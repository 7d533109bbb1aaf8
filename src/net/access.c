#include "net/access.h"

#include "base/log.h"
#include "network.h"
#include "tokens.h"

#include <stdlib.h>

enum { MAX_RULES = 256 };

struct rules {
    struct rule {
        struct network network;
        enum role role;
    } items[MAX_RULES];
    int count;
};

struct access {
    struct rules allowed, trusted;
    enum role unix_role;
    const char *token_file;
    struct tokens *tokens;
};

struct access *access_new(void)
{
    return calloc(1, sizeof(struct access));
}

void access_free(struct access *access)
{
    tokens_free(access->tokens);
    free(access);
}

/* Returns what is wrong, or NULL. */
static const char *add_rule(struct rules *rules, struct text network, enum role role)
{
    if (rules->count == MAX_RULES)
        return "is one too many";
    struct rule *rule = &rules->items[rules->count];
    const char *error = network_parse(network, &rule->network);
    rule->role = role;
    rules->count += !error;
    return error;
}

/* The narrowest that holds the peer, and of equals the last; NULL if none does. */
static const struct rule *find_rule(const struct rules *rules, const struct sockaddr *peer)
{
    const struct rule *found = NULL;
    for (const struct rule *rule = rules->items; rule < rules->items + rules->count; rule++) {
        if (network_contains(&rule->network, peer) &&
            (!found || rule->network.prefix_length >= found->network.prefix_length))
            found = rule;
    }
    return found;
}

bool access_allow(struct access *access, const char *network)
{
    const char *error = add_rule(&access->allowed, text_of(network), ROLE_NONE);
    if (error)
        log_line("--allow: '%s' %s", network, error);
    return !error;
}

bool access_trust(struct access *access, const char *network_and_role)
{
    struct text rest = text_of(network_and_role), network = text_take_until(&rest, '=');
    enum role role = rest.length > 0 ? tokens_parse_role(text_after(rest, 1)) : ROLE_NONE;
    const char *error = NULL;

    if (role == ROLE_NONE)
        error = "does not end in =observer, =client or =admin";
    else if (text_equals(network, text_of("unix")))
        access->unix_role = role;
    else
        error = add_rule(&access->trusted, network, role);
    if (error)
        log_line("--trust: '%s' %s", network_and_role, error);
    return !error;
}

bool access_use_tokens(struct access *access, const char *path)
{
    access->token_file = path;
    return access_reload(access);
}

bool access_reload(struct access *access)
{
    struct tokens *tokens = tokens_read(access->token_file);
    if (!tokens)
        return false;
    tokens_free(access->tokens);
    access->tokens = tokens;
    return true;
}

bool access_admits(const struct access *access, const struct sockaddr *peer)
{
    return access->allowed.count == 0 || peer->sa_family == AF_UNIX ||
           find_rule(&access->allowed, peer);
}

enum role access_role_of_peer(const struct access *access, const struct sockaddr *peer)
{
    if (!access->token_file && access->trusted.count == 0 && access->unix_role == ROLE_NONE)
        return ROLE_ADMIN;
    if (peer->sa_family == AF_UNIX)
        return access->unix_role;
    const struct rule *rule = find_rule(&access->trusted, peer);
    return rule ? rule->role : ROLE_NONE;
}

bool access_has_tokens(const struct access *access)
{
    return access->tokens;
}

struct grant access_check_token(const struct access *access, struct text token)
{
    return access->tokens ? tokens_check(access->tokens, token) : (struct grant){ROLE_NONE, 0};
}

enum role access_role_of_token_id(const struct access *access, uint64_t token_id)
{
    return access->tokens ? tokens_role_of_id(access->tokens, token_id) : ROLE_NONE;
}
