#include "security.h"

#include "base/log.h"

static bool add_each(struct access *access, bool (*add)(struct access *, const char *),
                     const struct string_list *values)
{
    for (int i = 0; i < values->count; i++) {
        if (!add(access, values->items[i]))
            return false;
    }
    return true;
}

bool security_load(struct security *security, const struct options *options)
{
    struct access *access = security->access = access_new();
    if (!access) {
        log_line("cannot start: out of memory");
        return false;
    }
    return add_each(access, access_allow, &options->allow) &&
           add_each(access, access_trust, &options->trust) &&
           (!options->token_file || access_use_tokens(access, options->token_file)) &&
           (!options->tls.certificate || (security->tls = tls_new(options->tls)));
}

bool security_start(struct security *security, struct ev_loop *loop)
{
    return !security->tls || tls_start(security->tls, loop);
}

void security_free(struct security *security)
{
    if (security->tls)
        tls_free(security->tls);
    if (security->access)
        access_free(security->access);
}

bool security_is_current(const struct security *security)
{
    return !security->tls || tls_is_current(security->tls);
}

void security_reload(struct security *security)
{
    bool has_tokens = access_has_tokens(security->access);

    if (has_tokens)
        log_line(access_reload(security->access) ? "reloaded the tokens" : "kept the old tokens");
    if (security->tls)
        tls_reload(security->tls);
}
