/* The inside of a struct dashboard. Its size is fixed, at about a megabyte. */
#pragma once

#include "exchange.h"
#include "history.h"
#include "http/dashboard.h"
#include "receipts.h"

struct dashboard {
    struct history history;
    struct receipts receipts;
};

static inline struct dashboard *dashboard_of(const struct exchange *exchange)
{
    return exchange->http->settings.dashboard;
}
