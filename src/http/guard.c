#include "guard.h"

#include <arpa/inet.h>
#include <netinet/in.h>
#include <stdio.h>
#include <strings.h>
#include <sys/socket.h>

enum { HOST_SIZE = 256 };

static const struct text bearer = TEXT("Bearer ");

static bool is_known_name(const struct http *http, const char *name)
{
    for (int i = 0; i < http->settings.host_count; i++) {
        if (strcasecmp(name, http->settings.hosts[i]) == 0)
            return true;
    }
    return strcasecmp(name, "localhost") == 0 ||
           strcasecmp(name, http->service->facts.hostname) == 0;
}

bool guard_knows_host(const struct exchange *exchange)
{
    const char *header = exchange_header(exchange, "Host");
    if (!header)
        return true; /* browsers always send one */

    bool is_bracketed = header[0] == '[';
    struct text rest = text_after(text_of(header), is_bracketed);
    struct text host = text_take_until(&rest, is_bracketed ? ']' : ':');
    char name[HOST_SIZE];
    struct in6_addr address;

    snprintf(name, sizeof name, "%.*s", (int)host.length, host.data);
    return inet_pton(is_bracketed ? AF_INET6 : AF_INET, name, &address) == 1 ||
           is_known_name(exchange->http, name);
}

static bool has_header(const struct exchange *exchange, const char *name, const char *value)
{
    const char *header = exchange_header(exchange, name);
    return header && strcasecmp(header, value) == 0;
}

/* Browsers send Sec-Fetch-Site only over HTTPS and to loopback, but Origin with every POST. The
 * first decides, since it stays right behind a proxy that changes the Host. */
bool guard_is_cross_site(const struct exchange *exchange)
{
    const char *site = exchange_header(exchange, "Sec-Fetch-Site");
    if (site)
        return strcmp(site, "same-origin") != 0 && strcmp(site, "none") != 0;

    const char *origin = exchange_header(exchange, "Origin");
    const char *authority = origin ? strstr(origin, "://") : NULL;
    return origin && !(authority && has_header(exchange, "Host", authority + strlen("://")));
}

bool guard_is_navigation(const struct exchange *exchange)
{
    return has_header(exchange, "Sec-Fetch-Dest", "document");
}

/* A proxy in front may pass on credentials of its own, which mean nothing here. */
bool guard_has_token(const struct exchange *exchange)
{
    const char *header = exchange_header(exchange, "Authorization");
    return access_has_tokens(exchange->http->settings.access) && header &&
           strncasecmp(header, bearer.data, bearer.length) == 0;
}

enum role guard_role(const struct exchange *exchange)
{
    const struct access *access = exchange->http->settings.access;

    if (guard_has_token(exchange)) {
        struct text header = text_of(exchange_header(exchange, "Authorization"));
        return access_check_token(access, text_after(header, bearer.length)).role;
    }
    return access_role_of_peer(
        access, MHD_get_connection_info(exchange->connection, MHD_CONNECTION_INFO_CLIENT_ADDRESS)
                    ->client_addr);
}
