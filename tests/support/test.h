/* Declares Check tests that register themselves. Each file is a suite and each test a case, so
 * CK_RUN_SUITE=heap and CK_RUN_CASE=pops_in_order select them. */
#pragma once

#include "support/needs.h"

#include <check.h>

/* Runs once for each `_i` in [0, count): a row of a table, or a seed. */
#define TEST_EACH(name, count)                                                                     \
    static const TTest *name##_test(void);                                                         \
    __attribute__((constructor)) static void name##_register(void)                                 \
    {                                                                                              \
        test_register(__FILE__, name##_test(), (count));                                           \
    }                                                                                              \
    static void name(int _i);                                                                      \
    static const TTest *name##_test(void)                                                          \
    {                                                                                              \
        static const TTest test = {#name, name, __FILE__, __LINE__};                               \
        return &test;                                                                              \
    }                                                                                              \
    static void name(int _i __attribute__((unused)))

#define TEST(name) TEST_EACH(name, 1)

#define ROWS(table) ((int)(sizeof(table) / sizeof((table)[0])))

void test_register(const char *file, const TTest *test, int count);
