/* Failed jobs: their causes, origins and notes; finding them; and sending them home. */
#include "harness/dialogue.h"

#include <stdlib.h>

static const struct {
    const char *command;
    int seconds;
    const char *lines;
} endings[] = {
    {"release 1 0 0", 7, "attempts: 1\ncrashes: 0\ncause: released\nfailed-ago: 7"},
    {"bury 1 0", 7, "attempts: 1\ncrashes: 0\ncause: buried\nfailed-ago: 7"},
    {"quit", 7, "attempts: 1\ncrashes: 1\ncause: disconnect\nfailed-ago: 7"},
    {"touch 1", 67, "attempts: 1\ncrashes: 1\ncause: timeout\nfailed-ago: 7"},
};

TEST_EACH(a_job_says_how_it_failed_and_where, ROWS(endings))
{
    struct peer *admin = first_peer(), *worker = another_peer(admin);
    put_many(admin, 1, 0);
    ck_assert(!strstr(answer_to(admin, "describe-job 1"), "cause"));
    reserve_many(worker, 1);
    sim_wait(admin->sim, 3 * SECOND);
    shows(admin, "describe-job 1", "connection: 2\nheld-for: 3");

    answer_to(worker, "%s", endings[_i].command);
    sim_wait(admin->sim, endings[_i].seconds * SECOND);
    assert_contains(answer_to(admin, "describe-job 1"), endings[_i].lines);
    shows(admin, "describe-job 1", "failed-by: \"peer-2\"");
    shows(admin, "scan-jobs 1", "  failed-by: \"peer-2\"");
}

TEST(a_job_that_never_failed_pays_nothing_and_a_retried_one_56_bytes)
{
    struct peer *worker = first_peer();
    put_many(worker, 2, 0);
    tell(worker, "reserve-job 1\r\nrelease 1 0 0", "RESERVED 1 6\r\n000001\r\nRELEASED");
    answer_to(worker, "describe-job 2\r\nlist-jobs default ready 5");
    ck_assert(!engine_find_job(worker->sim->engine, 2)->has_history);

    size_t before = worker->sim->memory.used;
    tell(worker, "reserve-job 2\r\nrelease 2 0 0", "RESERVED 2 6\r\n000002\r\nRELEASED");
    ck_assert_uint_eq(worker->sim->memory.used - before, 48 + sizeof(void *));
}

TEST(dead_letters_go_home_as_good_as_new)
{
    struct peer *admin = first_peer();
    tell(admin, "set-policy job* max-attempts 1 dead-letter failed", "POLICY_SET");
    tell(admin, "set-policy failed ttl 5 dead-letter archive", "POLICY_SET");
    for (int id = 1; id <= 2; id++)
        answer_to(admin,
                  "use job%d\r\nput 3 0 60 0 idp:k\r\n\r\nreserve-job %d\r\n"
                  "annotate-job %d 4\r\noops\r\nrelease %d 3 9",
                  id, id, id, id);
    answer_to(admin, "use default");
    shows(admin, "describe-job 2", "attempts: 1\ncrashes: 0\norigin: job2\ncause: released");
    sim_wait(admin->sim, 5 * SECOND);
    shows(admin, "describe-job 2", "tube: archive");
    shows(admin, "describe-job 2", "origin: job2\ncause: expired\nfailed-ago: 0\nnote: \"oops\"");

    tell(admin, "retry-jobs archive ready 9", "RETRIED 2");
    shows(admin, "describe-job 1", "tube: job1\nstate: ready\npri: 3\nage: 5\ndelay: 0");
    shows(admin, "describe-job 2",
          "reserves: 0\ntimeouts: 0\nreleases: 0\nburies: 0\nkicks: 0\nattempts: 0\ncrashes: 0\n"
          "key: k\nkey-lasts: 0\nblocked-by: no-workers");
    tell(admin, "use job2\r\nput 0 0 60 0 idp:k\r\n", "USING job2\r\nINSERTED 2 READY");
}

TEST(a_dead_letter_gets_all_the_attempts_of_its_new_tube)
{
    struct peer *worker = first_peer();
    tell(worker, "set-policy default max-attempts 2 dead-letter d\r\nset-policy d max-attempts 2",
         "POLICY_SET\r\nPOLICY_SET");
    put_many(worker, 1, 0);
    for (int i = 0; i < 3; i++)
        answer_to(worker, "reserve-job 1\r\nrelease 1 0 0");
    shows(worker, "stats-job 1", "tube: d\nstate: ready");
    answer_to(worker, "reserve-job 1\r\nrelease 1 0 0");
    shows(worker, "stats-job 1", "tube: d\nstate: buried");
}

TEST(a_retry_takes_any_job_that_is_not_reserved_or_waiting_for_a_group)
{
    struct peer *admin = first_peer();
    tell(admin, "put 0 0 60 0 grp:g\r\n\r\nput 0 0 60 0 aft:g\r\n\r\nput 0 99 60 0\r\n",
         "INSERTED 1\r\nINSERTED 2\r\nINSERTED 3");
    tell(admin, "retry-jobs default ready 9\r\nretry-jobs default delayed 9",
         "RETRIED 1\r\nRETRIED 1");
    reserve_many(admin, 1);
    tell(admin, "retry-job 1\r\nretry-job 2\r\nretry-job 3\r\nretry-job 4",
         "NOT_FOUND\r\nNOT_FOUND\r\nRETRIED 1\r\nNOT_FOUND");
    tell(admin, "retry-jobs default reserved 1\r\nretry-jobs none ready 1",
         "BAD_FORMAT\r\nNOT_FOUND");
}

TEST(a_note_is_for_a_job_that_no_other_connection_holds)
{
    struct peer *worker = first_peer(), *other = another_peer(worker);
    put_many(worker, 2, 0);
    reserve_many(worker, 1);
    tell(other, "annotate-job 1 1\r\na\r\nannotate-job 2 1\r\nb", "NOT_FOUND\r\nANNOTATED");
    tell(worker, "annotate-job 1 2", "");
    tell(worker, "hi", "ANNOTATED");
    ck_assert_str_eq(answer_to(worker, "annotate-job 1 4097\r\n%4097s", ""), "JOB_TOO_BIG");
    shows(other, "describe-job 1", "note: \"hi\"");
    tell(worker, "annotate-job 1 0\r\n", "ANNOTATED");
    ck_assert(!strstr(answer_to(other, "describe-job 1"), "note"));

    worker->sim->memory.limit = memory_stored(&worker->sim->memory);
    tell(other, "annotate-job 2 2\r\nbb\r\nannotate-job 2 0\r\n", "OUT_OF_MEMORY\r\nANNOTATED");
}

static const struct {
    const char *note, *shown;
} notes[] = {
    {"a\r\nb: \"c\\\"", "a\\x0d\\x0ab: \\x22c\\x5c\\x22"},
    {"é€😀", "é€😀"},
    {"\x1b[2J\x7f", "\\x1b[2J\\x7f"},
    {"\xc2\x9b\xe2\x80\xa8", "\\xc2\\x9b\\xe2\\x80\\xa8"},
    {"\xff\xc0\x80\xed\xa0\x80\x80\xe2\x82", "\\xff\\xc0\\x80\\xed\\xa0\\x80\\x80\\xe2\\x82"},
};

TEST_EACH(a_note_stays_on_its_line_and_stays_text, ROWS(notes))
{
    struct peer *peer = first_peer();
    put_many(peer, 1, 0);
    answer_to(peer, "annotate-job 1 %zu\r\n%s", strlen(notes[_i].note), notes[_i].note);
    assert_contains(answer_to(peer, "describe-job 1"),
                    test_format("\nnote: \"%s\"\n", notes[_i].shown));
}

/* Returns the ids that all the pages list, as in "3 7 ". */
static const char *find(struct peer *peer, int count, const char *needle, int *pages)
{
    const char *ids = "";
    long cursor = 0;

    *pages = 0;
    do {
        const char *page = answer_to(peer, "find-jobs default ready %d %ld %zu\r\n%s", count,
                                     cursor, strlen(needle), needle);
        cursor = number_in(page, "next");
        for (const char *at = page; (at = strstr(at, "- id: ")); at++)
            ids = test_format("%s%ld ", ids, strtol(at + 6, NULL, 10));
        ++*pages;
    } while (cursor > 0);
    return ids;
}

TEST(a_search_goes_on_in_pages_that_may_be_empty)
{
    struct peer *peer = first_peer();
    int pages;

    put_many(peer, 30000, 0);
    ck_assert_str_eq(find(peer, 1000, "29999", &pages), "29999 ");
    ck_assert_int_gt(pages, 2);
    ck_assert_str_eq(find(peer, 2, "9999", &pages), "9999 19999 29999 ");
    ck_assert_str_eq(find(peer, 2, "0000001", &pages), "");
}

/* The needle lies across each place near where a page's search stops. */
TEST(a_search_can_stop_inside_a_huge_body)
{
    enum { SIZE = 5 << 20, STOP = 2 << 20 };
    struct peer *peer = first_peer();
    int pages;

    peer->sim->service.max_job_size = SIZE;
    answer_to(peer, "put 0 0 60 %d\r\n%*s", SIZE, SIZE, "");
    char *body = engine_find_job(peer->sim->engine, 1)->body;
    for (int at = STOP - 4; at <= STOP + 4; at++) {
        memcpy(body + at, "abc", 3);
        ck_assert_str_eq(find(peer, 9, "abc", &pages), "1 ");
        memset(body + at, ' ', 3);
    }
    ck_assert_str_eq(find(peer, 9, "abc", &pages), "");
    ck_assert_int_eq(pages, 3);
}

TEST(an_imported_job_has_its_past)
{
    struct peer *peer = first_peer();
    tell(peer,
         "import-job 5 0 60 7 state:buried reserves:300 crashes:2 origin:mail cause:timeout "
         "failed-ago:90 failed-by:[::1]:5 note:3 con:k:2 grp:g idp:i:9\r\nbodywhy",
         "INSERTED 1");
    tell(peer, "peek-buried", "FOUND 1 4\r\nbody");
    shows(peer, "describe-job 1", "reserves: 300");
    shows(
        peer, "describe-job 1",
        "crashes: 2\norigin: mail\ncause: timeout\nfailed-ago: 90\nfailed-by: \"[::1]:5\"\n"
        "note: \"why\"\nkey: i\nkey-lasts: 9\nconcurrency-key: k\nconcurrency-limit: 2\ngroup: g");
    tell(peer, "import-job 0 0 60 1 note:2\r\na\r\nput 0 0 60 1 reserves:1\r\na",
         "BAD_FORMAT\r\nBAD_FORMAT");

    peer->sim->service.max_job_size = 1;
    tell(peer, "import-job 0 0 60 2\r\nab\r\nimport-job 0 0 60 2 note:1\r\nab",
         "JOB_TOO_BIG\r\nINSERTED 2");
    tell(peer, "import-job 0 0 60 1\r\na", "INSERTED 3");
    ck_assert(!engine_find_job(peer->sim->engine, 3)->has_history);
}
