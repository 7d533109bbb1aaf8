#include "../../src/ctl/client/endpoint.h"
#include "../../src/ctl/client/tubes.h"
#include "../../src/ctl/display/escape.h"
#include "../../src/ctl/util/body.h"
#include "../../src/ctl/util/value.h"
#include "support/scope.h"
#include "support/test.h"

#include <locale.h>

static const struct {
    const char *text;
    uint64_t milliseconds;
    const char *shown;
} durations[] = {
    {"0", 0, "0s"},
    {"90", 90000, "1m30s"},
    {"0.25", 250, "0.25s"},
    {"250ms", 250, "0.25s"},
    {"5m", 300000, "5m"},
    {"1.5h", 5400000, "1h30m"},
    {"1h30m15s", 5415000, "1h30m"},
    {"2d", 172800000, "2d"},
    {"4294967295", 4294967295000, "49710d6h"},
};

TEST_EACH(durations_are_read_and_shown, ROWS(durations))
{
    char shown[DURATION_SIZE];
    nanos duration;

    ck_assert(duration_parse(text_of(durations[_i].text), &duration));
    ck_assert_uint_eq(duration, durations[_i].milliseconds * MILLISECOND);
    ck_assert_str_eq(duration_format(shown, duration), durations[_i].shown);
}

static const char *const bad_durations[] = {
    "", "m", "-1", "5x", "5M", "1h30", "0.5ms", "1,5", "4294967296", "49711d", "4294967295d", "1 s",
};

TEST_EACH(bad_durations_are_refused, ROWS(bad_durations))
{
    ck_assert(!duration_parse(text_of(bad_durations[_i]), &(nanos){0}));
}

static const struct {
    const char *address, *name; /* NULL if it is refused */
    bool tls;
} addresses[] = {
    {"queue", "queue:11300", false},
    {"queue:5", "queue:5", false},
    {":5", "127.0.0.1:5", false},
    {"[::1]", "[::1]:11300", false},
    {"tls:[::1]:5", "[::1]:5", true},
    {"unix:/a:b", "unix:/a:b", false},
    {"", NULL, false},
    {"::1", NULL, false},
    {"[::1", NULL, false},
    {"queue:", NULL, false},
    {"queue:0", NULL, false},
    {"queue:65536", NULL, false},
    {"unix:", NULL, false},
};

TEST_EACH(addresses_are_read, ROWS(addresses))
{
    struct endpoint endpoint = {0};
    bool valid = endpoint_parse(&endpoint, addresses[_i].address);

    ck_assert_pstr_eq(valid ? endpoint.name : NULL, addresses[_i].name);
    ck_assert(endpoint.tls == addresses[_i].tls);
}

static const struct {
    const char *locale;
    struct text text;
    size_t limit;
    const char *shown;
} escapes[] = {
    {"C.UTF-8", TEXT("a\033[2J\r\n\t\0\x7f"), 99, "a\\x1b[2J\\r\\n\\t\\x00\\x7f"},
    {"C.UTF-8", TEXT("\xc2\x9b|\x9b|\xe6\x97"), 99, "\\xc2\\x9b|\\x9b|\\xe6\\x97"},
    {"C.UTF-8", TEXT("\xe2\x80\xae|\xe2\x80\xac"), 99, "\\xe2\\x80\\xae|\\xe2\\x80\\xac"},
    {"C.UTF-8", TEXT("日本語"), 6, "日本語"},
    {"C.UTF-8", TEXT("日本語"), 5, "日..."},
    {"C", TEXT("é"), 99, "\\xc3\\xa9"},
};

TEST_EACH(only_harmless_text_is_shown_as_it_is, ROWS(escapes))
{
    char shown[100] = "";
    FILE *file = fmemopen(shown, sizeof shown, "w");

    ck_assert_ptr_nonnull(setlocale(LC_CTYPE, escapes[_i].locale));
    escape_print(file, escapes[_i].text, escapes[_i].limit);
    fclose(file);
    ck_assert_str_eq(shown, escapes[_i].shown);
}

static const struct {
    struct text body;
    bool is_text;
} bodies[] = {
    {TEXT(""), true},
    {TEXT("a\r\n\tb"), true},
    {TEXT("é 日本語 … \xf0\x9f\x98\x80"), true},
    {TEXT("\0"), false},
    {TEXT("\033[2J"), false},
    {TEXT("\x7f"), false},
    {TEXT("\xc2\x9b"), false},
    {TEXT("\xe2\x80\xae\xe2\x80\xac"), false},
    {TEXT("\xe2\x81\xa7\xe2\x81\xa9"), false},
    {TEXT("\xe2\x80"), false},
    {TEXT("\xc0\xaf"), false},
    {TEXT("\xed\xa0\x80"), false},
};

TEST_EACH(only_harmless_utf8_is_text_in_json, ROWS(bodies))
{
    ck_assert(body_is_text(bodies[_i].body) == bodies[_i].is_text);
}

/* The first are those of RFC 4648. NULL is for what is not base64. */
static const char *const encodings[][2] = {
    {"", ""},
    {"Zg==", "f"},
    {"Zm8=", "fo"},
    {"Zm9v", "foo"},
    {"Zm9vYg==", "foob"},
    {"Zm9vYmFy", "foobar"},
    {"+/+/", "\373\377\277"},
    {"Zg", NULL},
    {"Zg=", NULL},
    {"Z===", NULL},
    {"Zh==", NULL},
    {"Zg==Zg==", NULL},
    {"Zm9v=", NULL},
    {"Zm-v", NULL},
};

TEST_EACH(base64_is_read_and_written, ROWS(encodings))
{
    const char *base64 = encodings[_i][0], *bytes = encodings[_i][1];
    char space[32];
    struct text body;

    ck_assert_int_eq(body_decode(space, base64, &body), bytes != NULL);
    if (!bytes)
        return;
    ck_assert(text_is(body, bytes));
    ck_assert(body_decode(space, test_format(" %s\r\n", base64), &body) && text_is(body, bytes));
    ck_assert_ptr_eq(body_encode(space, text_of(bytes)), space + strlen(base64));
    ck_assert_str_eq(space, base64);
}

TEST(tubes_are_sorted_with_their_numbers_as_numbers)
{
    static const char *const names[] = {"a",    "a-",   "a-1",   "a-1z", "a-2", "a-9z",
                                        "a-10", "a-19", "a-100", "a-x",  "b"};

    for (int i = 0; i < ROWS(names); i++) {
        for (int j = 0; j < ROWS(names); j++) {
            int order = tube_names_compare(names[i], names[j]);
            ck_assert_msg((order < 0) == (i < j) && (order > 0) == (i > j), "%s, %s", names[i],
                          names[j]);
        }
    }
}
