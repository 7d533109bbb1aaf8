/* A server whose disk can be made slow, full or failing. */
#pragma once

#include "steps.h"

#include <sys/stat.h>

struct faulty {
    struct test_server *server;
    const char *switches;
};

static inline struct faulty start_faulty(const char *flags)
{
    const char *switches = test_directory();
    const char *program =
        test_format(PRELOAD("disk-faults.so") "DISK_FAULTS=%s $BUILD/beanstalkd", switches);
    struct test_server *server =
        test_server_start_as(program, test_format("-b %s %s", test_directory(), flags));
    test_server_await_log(server, "listening on");
    return (struct faulty){server, switches};
}

static inline void set_fault(struct faulty faulty, const char *fault, bool is_on)
{
    const char *path = test_format("%s/%s", faulty.switches, fault);
    ck_assert_int_eq(is_on ? mkdir(path, 0700) : remove(path), 0);
}
