/* What a request may demand of the server, so that it acts only on what its sender was looking at.
 * Each is a parameter of the query, and a request that fails one is not run.
 *
 *   run=ID      The server's id is this. No job or connection id is used twice within one run, so
 *               each still means what it did when it was shown.
 *   action=N    No request with this number has come before: see receipts.h.
 *   at-most=N   The tube `in` has at most N jobs in the state `state`, or else that are not
 *               reserved. */
#pragma once

#include "exchange.h"

/* False, having refused the request, if one does not hold. */
bool preconditions_hold(struct exchange *exchange);
