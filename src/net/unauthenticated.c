#include "unauthenticated.h"

#define TIME_ALLOWED (5 * SECOND)

enum { MAX_REPLY_BYTES = 16 * 1024 };

void unauthenticated_init(struct unauthenticated *set, struct engine *engine)
{
    *set = (struct unauthenticated){.engine = engine};
    list_init(&set->oldest_first);
}

struct login *unauthenticated_add(struct unauthenticated *set, struct connection *connection)
{
    struct login *login = memory_alloc(set->engine->memory, sizeof *login);
    if (!login)
        return NULL;
    *login = (struct login){.connection = connection, .deadline = set->engine->now + TIME_ALLOWED};
    list_append(&set->oldest_first, &login->link);
    set->count++;
    return login;
}

void unauthenticated_remove(struct unauthenticated *set, struct login **login)
{
    if (!*login)
        return;
    list_remove(&(*login)->link);
    set->count--;
    memory_free(set->engine->memory, *login, sizeof **login);
    *login = NULL;
}

struct login *unauthenticated_oldest(const struct unauthenticated *set)
{
    return set->count ? container_of(set->oldest_first.next, struct login, link) : NULL;
}

bool unauthenticated_may_send(struct login *login, size_t size)
{
    login->reply_bytes += size;
    return login->reply_bytes <= MAX_REPLY_BYTES;
}
