/* A standby's link to the active server. It calls again whenever the link fails. The daemon says
 * whom to call, and a server that has it in its settings relays all its clients through it. */
#pragma once

#include "net/stream.h"
#include "net/tls_key.h"
#include "protocol/service.h"

#include <ev.h>

struct uplink;

/* `service` is the standby's own. NULL, having logged the cause, if memory ran out. */
struct uplink *uplink_new(struct ev_loop *loop, const struct service *service);
void uplink_free(struct uplink *uplink);

/* Says which server is active: its numeric HOST:PORT, or "" if none is. A change closes every
 * stream. The key is borrowed. */
void uplink_aim(struct uplink *uplink, const char *address, struct tls_key *key);

enum uplink_evidence {
    UPLINK_UNSURE,
    UPLINK_GONE, /* the link was closed, or the latest call refused */
    UPLINK_ANSWERING,
};

/* What the link shows of the active server. */
enum uplink_evidence uplink_evidence(const struct uplink *uplink);

/* Why a put would not be taken through it now, or NULL. */
const char *uplink_obstacle(const struct uplink *uplink);

/* A stream for one HTTP request. NULL if there is no link, or no memory. */
struct stream *uplink_begin_request(struct uplink *uplink, enum role role, const char *peer);
