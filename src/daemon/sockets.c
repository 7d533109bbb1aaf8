#include "sockets.h"

#include "base/log.h"
#include "flag_value.h"
#include "net/address.h"
#include "systemd.h"

enum { DEFAULT_PORT = 11300 };

struct hosts {
    struct host {
        const char *name;
        bool is_required;
    } items[2 * OPTIONS_MAX_REPEATS];
    int count, tcp_count;
};

static void add_host(struct hosts *hosts, const char *name, bool is_required)
{
    hosts->items[hosts->count++] = (struct host){name, is_required};
    hosts->tcp_count += !listen_is_unix(name);
}

/* In 1.12 only the last -l counted. So that its command lines open nothing more to the network, and
 * still start, an earlier -l is kept only if it is local, and may fail. */
static void choose_hosts(struct hosts *hosts, const struct options *options)
{
    for (int i = 0, last = options->hosts.count - 1; i <= last; i++) {
        const char *name = options->hosts.items[i], *last_name = options->hosts.items[last];

        if (i == last || listen_host_is_local(name))
            add_host(hosts, name, i == last);
        else if (strcmp(name, last_name) != 0)
            log_line("warning: -l %s replaces -l %s; to listen on both, use --listen", last_name,
                     name);
    }
    for (int i = 0; i < options->added_hosts.count; i++)
        add_host(hosts, options->added_hosts.items[i], true);
}

static bool open_plain(struct sockets *sockets, const struct options *options)
{
    struct hosts hosts = {0};
    unsigned port = DEFAULT_PORT;

    choose_hosts(&hosts, options);
    sockets->are_default = hosts.count == 0 && (options->port || options->tls_listen.count == 0);
    if (sockets->are_default)
        add_host(&hosts, "127.0.0.1", true);

    bool has_port = hosts.tcp_count == 0 || !options->port || flag_value_port(options->port, &port);
    for (const struct host *host = hosts.items; host < hosts.items + hosts.count; host++) {
        /* "::" covers IPv4 as well, unless another address may want that port. */
        bool is_open = (has_port || listen_is_unix(host->name)) &&
                       listen_on(&sockets->set, host->name, port, hosts.tcp_count == 1);
        if (!is_open && host->is_required)
            return false;
    }
    return true;
}

/* Whether more than one of the addresses ends in the same ":PORT" as this one. */
static bool shares_port(const struct string_list *addresses, const char *address)
{
    int users = 0;
    for (int i = 0; i < addresses->count; i++)
        users += strcmp(strrchr(addresses->items[i], ':'), strrchr(address, ':')) == 0;
    return users > 1;
}

static bool open_tls(struct listen_set *set, const struct string_list *addresses)
{
    /* In a set of their own, since within one set an overlap with a plain address would be merged
     * instead of refused. */
    struct listen_set tls = {0};
    bool ok = true;

    for (int i = 0; ok && i < addresses->count; i++) {
        char host[ADDRESS_TEXT_SIZE];
        unsigned port;
        ok = address_split(addresses->items[i], host, &port) &&
             listen_on(&tls, host, port, !shares_port(addresses, addresses->items[i]));
    }
    ok = ok && listen_add_as_tls(set, &tls);
    listen_close(&tls);
    return ok;
}

/* Only now is it known whether a socket is for TLS, since systemd may have passed one. */
static bool check_certificate(const struct listen_set *set, const struct options *options)
{
    bool is_wanted = options->http_tls;
    for (int i = 0; i < set->count; i++)
        is_wanted |= set->is_tls[i];

    if (is_wanted && !options->tls.certificate)
        log_line("the socket named tls needs --tls-cert and --tls-key");
    else if (!is_wanted && options->tls.certificate)
        log_line("--tls-cert would protect nothing: add --tls-listen ADDR:PORT or --http-tls");
    else
        return true;
    return false;
}

/* Whoever requires client certificates does not mean to let anyone else in as an admin. */
static bool check_plain_ports(const struct listen_set *set, const struct options *options)
{
    if (!options->tls.client_ca || options->token_file || options->trust.count > 0 ||
        options->allow.count > 0)
        return true;
    for (int i = 0; i < set->count; i++) {
        if (set->is_tls[i] || listen_socket_is_local(set->fds[i]))
            continue;
        char address[ADDRESS_TEXT_SIZE];
        address_of_socket(set->fds[i], address);
        log_line(
            "--tls-client-ca does not guard the plain port %s, where anyone would be an admin: "
            "move it to 127.0.0.1, or say who may use it with --allow, --trust or --token-file",
            address);
        return false;
    }
    return true;
}

static bool check_permissions(const struct listen_set *set, const struct options *options)
{
    bool are_given =
        options->socket_permissions.mode || options->socket_permissions.group != LISTEN_NO_GROUP;
    bool has_path = false;

    for (int i = 0; i < set->count; i++)
        has_path |= set->paths[i] != NULL;
    if (are_given && !has_path)
        log_line("--socket-mode and --socket-group need --listen unix:PATH; a socket from systemd "
                 "takes SocketMode= and SocketGroup=");
    return !are_given || has_path;
}

bool sockets_open(struct sockets *sockets, const struct options *options)
{
    struct listen_set *set = &sockets->set;

    set->permissions = &options->socket_permissions;
    if (!systemd_take_sockets(set))
        return false;
    sockets->are_inherited = set->count > 0;
    return (sockets->are_inherited || open_plain(sockets, options)) &&
           open_tls(set, &options->tls_listen) && check_certificate(set, options) &&
           check_plain_ports(set, options) && check_permissions(set, options);
}

void sockets_describe(const struct sockets *sockets, struct buffer *line)
{
    for (int i = 0; i < sockets->set.count; i++) {
        char address[ADDRESS_TEXT_SIZE];
        address_of_socket(sockets->set.fds[i], address);
        buffer_printf(line, "%s %s", i == 0 ? "listening on" : ",", address);
        if (sockets->set.is_tls[i])
            buffer_add_string(line, " (TLS)");
        else if (sockets->are_default)
            buffer_add_string(line, " (this machine only; -l 0.0.0.0 opens it to the network)");
    }
    if (sockets->are_inherited)
        buffer_add_string(line, "; systemd's sockets replace -l and -p");
}
