/* The main function of every test program: runs the tests that have registered themselves. */
#include "support/test.h"

#include <stdatomic.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

/* Only there to end a hung test; CK_TIMEOUT_MULTIPLIER stretches it for long runs. */
enum { TIMEOUT_SECONDS = 60, MAX_JOBS = 16 };

/* Tests spend most of their time waiting, so TEST_JOBS runners share the suites out. */
static SRunner *runners[MAX_JOBS];

static int job_count(void)
{
    const char *jobs = getenv("TEST_JOBS");
    long count = jobs && !getenv("CK_RUN_SUITE") ? strtol(jobs, NULL, 10) : 1;
    return count < 1 ? 1 : count > MAX_JOBS ? MAX_JOBS : (int)count;
}

static Suite *suite_of(const char *file)
{
    static const char *current_file;
    static char *name; /* Check borrows it */
    static Suite *current;
    static int suite_count;

    if (!current || strcmp(file, current_file) != 0) {
        const char *base = strrchr(file, '/') + 1;
        SRunner **runner = &runners[suite_count++ % job_count()];
        if (!*runner)
            *runner = srunner_create(NULL);
        name = strndup(base, strcspn(base, "."));
        current = suite_create(name);
        current_file = file;
        srunner_add_suite(*runner, current);
    }
    return current;
}

void test_register(const char *file, const TTest *test, int count)
{
    if (count < 1) {
        fprintf(stderr, "%s: %s has no cases; to skip it, see needs.h\n", file, test->name);
        exit(EXIT_FAILURE);
    }
    TCase *test_case = tcase_create(test->name);
    tcase_set_timeout(test_case, TIMEOUT_SECONDS);
    tcase_add_loop_test(test_case, test, 0, count);
    suite_add_tcase(suite_of(file), test_case);
}

/* Shared by all processes. Check itself counts only passes and failures. */
static atomic_int *skips;

void test_needs(bool is_there, const char *what)
{
    if (is_there)
        return;
    printf("SKIPPED: %s needs %s\n", tcase_name(), what);
    ++*skips;
    exit(EXIT_SUCCESS);
}

static bool run(SRunner *runner)
{
    srunner_run_all(runner, CK_ENV);
    return srunner_ntests_failed(runner) == 0;
}

static bool run_in_parallel(void)
{
    bool passed = true;

    for (int i = 0; i < MAX_JOBS && runners[i]; i++) {
        pid_t pid = fork();
        if (pid == 0)
            exit(run(runners[i]) ? EXIT_SUCCESS : EXIT_FAILURE);
        passed &= pid > 0;
    }
    for (int status; wait(&status) > 0;)
        passed &= status == 0;
    return passed;
}

int main(void)
{
    skips = mmap(NULL, sizeof *skips, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (skips == MAP_FAILED)
        abort();

    bool passed = runners[1] ? run_in_parallel() : run(runners[0]);
    if (*skips > 0)
        printf("SKIPPED: %d of the checks above did not run\n", *skips);
    return passed ? EXIT_SUCCESS : EXIT_FAILURE;
}
