/* Linked in place of web.c when libmicrohttpd or jansson is not there. */
#include "base/log.h"
#include "web.h"

bool web_open(struct web **web, const struct options *options)
{
    if (options->http_address)
        log_line("this build has no --http: install libmicrohttpd-dev and libjansson-dev, and "
                 "build again");
    return !options->http_address;
}

uint64_t web_descriptors(const struct web *web)
{
    return 0;
}

bool web_start(struct web *web, struct ev_loop *loop, struct service *service,
               struct server *server, const struct server_settings *with)
{
    return true;
}

void web_announce(const struct web *web)
{
}

void web_stop(struct web *web)
{
}

void web_close(struct web *web)
{
}
