#include "support/test.h"

#include <stdlib.h>
#include <string.h>

/* Only there to end a hung test; CK_TIMEOUT_MULTIPLIER stretches it for long runs. */
enum { TIMEOUT_SECONDS = 60 };

static SRunner *runner;

static Suite *suite_of(const char *file)
{
    static const char *current_file;
    static Suite *current;

    if (!runner)
        runner = srunner_create(NULL);
    if (!current || strcmp(file, current_file) != 0) {
        const char *name = strrchr(file, '/') + 1;
        current = suite_create(strndup(name, strcspn(name, ".")));
        current_file = file;
        srunner_add_suite(runner, current);
    }
    return current;
}

void test_register(const char *file, const TTest *test, int count)
{
    TCase *test_case = tcase_create(test->name);
    tcase_set_timeout(test_case, TIMEOUT_SECONDS);
    tcase_add_loop_test(test_case, test, 0, count);
    suite_add_tcase(suite_of(file), test_case);
}

int main(void)
{
    srunner_run_all(runner, CK_ENV);
    return srunner_ntests_failed(runner) == 0 ? EXIT_SUCCESS : EXIT_FAILURE;
}
