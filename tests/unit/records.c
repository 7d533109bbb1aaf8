/* Format 2: what a reader does with records from a later release, and with damaged ones. */
#include "harness/dialogue.h"
#include "record/record.h"

#define ROW(bytes, verdict, type)                                                                  \
    {                                                                                              \
        TEXT(bytes), RECORD_IS_##verdict, RECORD_##type                                            \
    }

/* Each is the deletion of job 7, or something near it. */
static const struct {
    struct text bytes;
    enum record_verdict verdict;
    enum record_type type;
} records[] = {
    ROW("\x06\x02\x01\x07\x00\x00", SOUND, DELETE),
    ROW("\x06\xfd\x03new\x02\x01\x07\x00\x00", SOUND, DELETE),
    ROW("\x06\xfc\x03new\x02\x01\x07\x00\x00", TOO_NEW, DELETE),
    ROW("\x7f\xfc\x01x\x00\x02hi", SOUND, NOTHING),
    ROW("\x7e\x00\x00", TOO_NEW, NOTHING),
    ROW("\x06\x00\x00", DAMAGED, DELETE),
    ROW("\x06\x02\x09\x07\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00", DAMAGED, DELETE),
    ROW("\x04\x02\x01\x07\x06\x01\x04\x00\x00", DAMAGED, STATUS),
};

TEST_EACH(an_unknown_type_or_field_is_skipped_only_if_it_is_odd, ROWS(records))
{
    struct text bytes = records[_i].bytes;
    struct record record;

    ck_assert_int_eq(record_read(&record, &bytes, 0), records[_i].verdict);
    ck_assert_int_eq(record.type, records[_i].type);
    ck_assert(records[_i].verdict == RECORD_IS_DAMAGED || bytes.length == 0);
}

TEST(the_largest_job_fits_its_bound_reads_back_whole_and_cannot_be_cut)
{
    struct peer *from = first_peer(), *to = first_peer();
    const char *name = test_format("%0199d", 0), *most = "4294967295";
    char bytes[8192];

    answer_to(from, "use t%s\r\nput 0 0 60 0 grp:a%s\r\n", name, name);
    ck_assert_str_eq(
        answer_to(from,
                  "import-job %s %s %s 4098 idp:k%s:%s con:c%s:%s grp:g%s aft:a%s origin:o%s "
                  "reserves:%s timeouts:%s releases:%s buries:%s kicks:%s attempts:%s crashes:%s "
                  "cause:expired failed-ago:5 failed-by:%0127d note:4096\r\n%04098d",
                  most, most, most, name, most, name, most, name, name, name, most, most, most,
                  most, most, most, most, 0, 0),
        "INSERTED 2");
    const struct job *job = engine_find_job(from->sim->engine, 2);
    size_t length = (char *)mempcpy(record_write_job(bytes, job, 5), job->body, job->size) - bytes;
    ck_assert_uint_le(length + sizeof(uint64_t), record_job_bound(job));

    struct record record;
    for (size_t cut = 0; cut < length; cut++)
        ck_assert_int_eq(record_read(&record, &(struct text){bytes, cut}, 5), RECORD_IS_DAMAGED);
    ck_assert_int_eq(record_read(&record, &(struct text){bytes, length}, 5), RECORD_IS_SOUND);
    restore_begin(to->sim->engine);
    ck_assert(record_apply(to->sim->engine, &record));
    ck_assert_str_eq(answer_to(to, "describe-job 2"), answer_to(from, "describe-job 2"));
    ck_assert(restore_finish(to->sim->engine, 0));
    sim_settle(to->sim);
}
