/* Numbers to and from text, and histograms. */
#include "base/histogram.h"
#include "base/number.h"
#include "harness/require.h"
#include "support/rng.h"
#include "support/test.h"

#include <inttypes.h>
#include <stdio.h>

static void check_both_ways(uint64_t value)
{
    char expected[32], written[NUMBER_MAX_LENGTH];
    struct text text = {written, (size_t)(number_write(written, value) - written)};
    uint64_t parsed;

    snprintf(expected, sizeof expected, "%" PRIu64, value);
    require(text_equals(text, text_of(expected)));
    require(number_parse(text, value, &parsed) && parsed == value);
    require(value == 0 || !number_parse(text, value - 1, &parsed));
}

TEST(whole_numbers_agree_with_printf)
{
    struct rng rng = {1};
    uint64_t power = 1;

    for (int digits = 0; digits < 20; digits++, power *= 10) {
        check_both_ways(power - 1);
        check_both_ways(power);
    }
    check_both_ways(UINT64_MAX);
    for (int i = 0; i < 10000; i++)
        check_both_ways(rng_next(&rng) >> i % 64);
}

static const char *const no_numbers[] = {
    "",
    "-1",
    "+1",
    " 1",
    "1 ",
    "1x",
    "0x10",
    "1e3",
    "\xb1",
    "1.",
    ".5",
    ".",
    "1,5",
    "1.2345",
    "1..2",
    "1.-2",
    "K",
    "1KB",
    "18446744073709551616",
    "99999999999999999999",
};

TEST_EACH(no_parser_takes, ROWS(no_numbers))
{
    struct text text = text_of(no_numbers[_i]);
    uint64_t value;

    ck_assert(!number_parse(text, UINT64_MAX, &value));
    ck_assert(!number_parse_seconds(text, &value));
    ck_assert(!number_parse_size(text, UINT64_MAX, &value));
}

TEST(seconds_are_written_as_short_as_they_can_be_and_read_back)
{
    char expected[32], written[NUMBER_MAX_LENGTH];
    nanos parsed;

    for (nanos duration = 0; duration < 11 * SECOND; duration += MILLISECOND) {
        struct text text = {written, (size_t)(number_write_seconds(written, duration) - written)};
        snprintf(expected, sizeof expected, "%g", (double)duration / SECOND);
        require(text_equals(text, text_of(expected)));
        require(number_parse_seconds(text, &parsed) && parsed == duration);
    }
    ck_assert(number_parse_seconds(text_of("4294967295.990"), &parsed));
    ck_assert_uint_eq(parsed, UINT32_MAX * SECOND + 990 * MILLISECOND);
    ck_assert(!number_parse_seconds(text_of("4294967296"), &parsed));
}

TEST(sizes_take_a_unit)
{
    uint64_t bytes;

    ck_assert(number_parse_size(text_of("100"), 100, &bytes) && bytes == 100);
    ck_assert(number_parse_size(text_of("64k"), UINT64_MAX, &bytes) && bytes == 65536);
    ck_assert(number_parse_size(text_of("3M"), UINT64_MAX, &bytes) && bytes == 3 << 20);
    ck_assert(number_parse_size(text_of("1G"), 1 << 30, &bytes) && bytes == 1 << 30);
    ck_assert(!number_parse_size(text_of("1025M"), 1 << 30, &bytes));
    ck_assert(!number_parse_size(text_of("17179869184G"), UINT64_MAX, &bytes));
}

TEST(a_histogram_bucket_includes_its_bound)
{
    struct histogram histogram = {0};

    for (int bucket = 0; bucket < HISTOGRAM_BUCKETS; bucket++) {
        histogram_add(&histogram, bucket > 0 ? histogram_bounds[bucket - 1] + 1 : 0);
        histogram_add(&histogram, histogram_bounds[bucket]);
        require(histogram.counts[bucket] == 2);
    }
}
