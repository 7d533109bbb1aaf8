/* list-jobs, scan-jobs and their cursors. */
#include "engine/browse.h"
#include "harness/dialogue.h"
#include "harness/require.h"
#include "support/rng.h"

#include <stdlib.h>

/* The ids on a page, and then its cursor if there is more: "1 2 > 7". */
static const char *page(struct peer *peer, const char *command)
{
    const char *reply = answer_to(peer, "%s", command), *summary = "";
    for (const char *at = reply; (at = strstr(at, "\n- id: ")); at++)
        summary = test_format("%s%lld ", summary, number_in(at, "- id"));
    return test_format("%s> %lld", summary, number_in(reply, "next"));
}

TEST(a_page_can_be_asked_for_again_and_outlives_its_last_job)
{
    struct peer *admin = first_peer();
    put_many(admin, 5, 0);
    ck_assert_str_eq(page(admin, "list-jobs default ready 2"), "1 2 > 1");
    tell(admin, "delete 2\r\ndelete 3", "DELETED\r\nDELETED");
    ck_assert_str_eq(page(admin, "list-jobs default ready 2 1"), "4 5 > 0");
    ck_assert_str_eq(page(admin, "list-jobs default ready 1 1"), "4 > 2");
    ck_assert_str_eq(page(admin, "list-jobs default buried 1"), "> 0");
    ck_assert_str_eq(page(admin, "scan-jobs 2"), "1 4 > 5");
    ck_assert_str_eq(page(admin, "scan-jobs 2 5"), "5 > 0");
}

TEST(a_cursor_is_only_for_its_own_list_and_lapses)
{
    struct peer *admin = first_peer();
    put_many(admin, 2, 0);
    tell(admin, "list-jobs default ready 1 1\r\nuse b", "NOT_FOUND\r\nUSING b");
    ck_assert_str_eq(page(admin, "list-jobs default ready 1"), "1 > 1");
    tell(admin, "list-jobs b ready 1 1", "NOT_FOUND");
    tell(admin, "list-jobs default buried 1 1", "NOT_FOUND");
    tell(admin, "list-jobs default ready 1 2", "NOT_FOUND");

    for (int i = 1; i < BROWSE_CURSORS; i++)
        buffer_add_string(&admin->input, "list-jobs default ready 1\r\n");
    heard(admin);
    ck_assert_str_eq(page(admin, "list-jobs default ready 1 1"), "2 > 0");
    page(admin, "list-jobs default ready 1");
    tell(admin, "list-jobs default ready 1 1", "NOT_FOUND");
}

TEST(cursors_do_not_pile_up_before_the_first_job)
{
    struct peer *admin = first_peer();
    struct engine *engine = admin->sim->engine;

    put_many(admin, 3, 0);
    for (int i = 1; i <= 5; i++)
        ck_assert_str_eq(page(admin, "list-jobs default ready 1"), test_format("1 > %d", i));
    tell(admin, "delete 1", "DELETED");
    ck_assert_ptr_eq(engine->default_tube->jobs[JOB_READY].next, engine_find_job(engine, 2));
    ck_assert_str_eq(page(admin, "list-jobs default ready 5 3"), "2 3 > 0");
}

TEST(a_cursor_does_not_keep_its_tube_from_being_freed)
{
    struct peer *admin = first_peer();
    tell(admin, "use b", "USING b");
    put_many(admin, 2, 0);
    ck_assert_str_eq(page(admin, "list-jobs b ready 1"), "1 > 1");
    tell(admin, "use default\r\nflush-tube b", "USING default\r\nFLUSHED 2");
    tell(admin, "list-jobs b ready 1 1\r\nuse b", "NOT_FOUND\r\nUSING b");
    put_many(admin, 1, 0);
    ck_assert_str_eq(page(admin, "list-jobs b ready 1 1"), "3 > 0");
}

TEST(cursors_are_not_taken_for_buried_jobs)
{
    struct peer *admin = first_peer();
    put_many(admin, 3, 0);
    reserve_many(admin, 3);
    tell(admin, "bury 2 0\r\nbury 3 0\r\nbury 1 0", "BURIED\r\nBURIED\r\nBURIED");
    ck_assert_str_eq(page(admin, "list-jobs default buried 1"), "2 > 1");
    tell(admin, "kick 1\r\npeek-buried", "KICKED 1\r\nFOUND 3 6\r\n000003");
    tell(admin, "kick 1\r\npeek-buried", "KICKED 1\r\nFOUND 1 6\r\n000001");
    tell(admin, "kick 9\r\npeek-buried", "KICKED 1\r\nNOT_FOUND");
}

enum { JOBS = 300 };

static void disturb(struct peer *peer, unsigned id, struct rng *rng)
{
    switch (rng_below(rng, 4)) {
    case 0:
        queue(peer, "delete %u\r\nput 0 0 60 0\r\n", id);
        break;
    case 1:
        queue(peer, "move-job %u elsewhere", id);
        break;
    case 2:
        queue(peer, "reserve-job %u\r\nrelease %u 5 0", id, id);
        break;
    default:
        queue(peer, "reserve-job %u\r\nbury %u 0\r\nkick-job %u", id, id, id);
    }
}

TEST_EACH(paging_lists_once_every_job_that_stays, 10)
{
    struct peer *pager = first_peer(), *other = another_peer(pager);
    struct rng rng = {_i};
    int times_listed[JOBS + 1] = {0};
    bool was_disturbed[JOBS + 1] = {false};
    long cursor = 0;

    put_many(other, JOBS, 0);
    do {
        const char *reply =
            answer_to(pager, "list-jobs default ready %u %ld", 1 + rng_below(&rng, 12), cursor);
        cursor = number_in(reply, "next");
        unsigned id = 0;
        for (const char *at = reply; (at = strstr(at, "\n- id: ")); at++) {
            id = number_in(at, "- id");
            times_listed[id <= JOBS ? id : 0]++;
        }
        /* Mostly the jobs just around the cursor. */
        for (int i = 0; i < 3; i++) {
            unsigned victim = (id + rng_below(&rng, i == 0 ? JOBS : 3)) % JOBS;
            was_disturbed[victim] = true;
            disturb(other, victim, &rng);
        }
        answer_to(other, "list-jobs default ready %u", 1 + rng_below(&rng, 20));
    } while (cursor > 0);

    for (int id = 1; id <= JOBS; id++)
        require(was_disturbed[id] || times_listed[id] == 1);
}
