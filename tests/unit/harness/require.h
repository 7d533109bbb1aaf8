/* A quick assertion. */
#pragma once

#include <check.h>

/* For loops: ck_assert reports each success to the parent process, which is slow. */
#define require(condition) ((condition) ? (void)0 : ck_abort_msg("failed: %s", #condition))
