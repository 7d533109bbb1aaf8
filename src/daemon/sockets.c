#include "sockets.h"

#include "base/log.h"
#include "net/address.h"
#include "systemd.h"

static bool open_plain(struct sockets *sockets, const struct options *options)
{
    const struct string_list *hosts = &options->listen;
    bool has_port = options->port != OPTIONS_NO_PORT;
    unsigned port = has_port ? (unsigned)options->port : OPTIONS_DEFAULT_PORT;

    sockets->are_default = hosts->count == 0 && (has_port || options->tls_listen.count == 0);
    if (sockets->are_default)
        return listen_on(&sockets->set, "127.0.0.1", port, false);

    /* "::" covers IPv4 as well, unless another address may want that port. */
    int tcp_hosts = 0;
    for (int i = 0; i < hosts->count; i++)
        tcp_hosts += !listen_is_unix(hosts->items[i]);
    for (int i = 0; i < hosts->count; i++) {
        if (!listen_on(&sockets->set, hosts->items[i], port, tcp_hosts == 1))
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
    /* Apart at first, so that an overlap with a plain address is an error. */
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

bool sockets_open(struct sockets *sockets, const struct options *options)
{
    struct listen_set *set = &sockets->set;

    if (!systemd_take_sockets(set))
        return false;
    sockets->are_inherited = set->count > 0;
    return (sockets->are_inherited || open_plain(sockets, options)) &&
           open_tls(set, &options->tls_listen) && check_certificate(set, options);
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
