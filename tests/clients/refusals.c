/* Each refusal that the server can send, through each library. The call must raise, and the
 * connection must then be in step or closed. Beaneater takes a word that it does not know for
 * success, and both it and Pheanstalk try for ever if a connection closes without a word. */
#include "e2e/faulty_disk.h"
#include "programs.h"

#define TOKEN "0123456789abcdef"

/* The calls that need the client role, and then those that need only the observer's. */
static const char *const changes[] = {
    "put 5",      "put 60000",
    "watch mail", "ignore default",
    "reserve",    "reserve-with-timeout 0",
    "delete 1",   "reserve-job 1",
    "release 3",  "bury 3",
    "touch 3",    "kick 1",
    "kick-job 4", "pause-tube default",
};
static const char *const views[] = {
    "use mail",       "peek 1",      "peek-ready",         "peek-delayed", "peek-buried",
    "stats",          "stats-job 1", "stats-tube default", "list-tubes",   "list-tubes-watched",
    "list-tube-used",
};

static bool has_call(enum library library, const char *call)
{
    if (test_starts_with(call, "reserve-job"))
        return library == JACKD;
    return library != JACKD || !test_starts_with(call, "pause-tube");
}

/* Beaneater has a class of its own for a bad name, which leaves the server's word out. */
static void expect_refusal(struct test_client *puppet, const char *call, const char *word)
{
    say(puppet, "%s", call);
    const char *answer = hear(puppet);
    bool is_named = strstr(answer, word) ||
                    (strcmp(word, "BAD_FORMAT") == 0 && strstr(answer, "InvalidTubeName"));

    ck_assert_msg(test_starts_with(answer, "raised ") && is_named, "'%s' %.300s, and not %s", call,
                  answer, word);
}

static void expect_success(struct test_client *puppet, const char *call)
{
    say(puppet, "%s", call);
    ck_assert_msg(test_starts_with(hear(puppet), "returned"), "'%s' %.300s", call, puppet->reply);
}

static void expect_in_step(struct test_client *puppet)
{
    ask(puppet, "list-tube-used", "returned default");
}

/* For a refused use, watch or ignore. Of the three, only jackd does not connect again by itself. */
static void expect_was_closed(struct test_client *puppet, enum library library)
{
    if (library != JACKD) {
        expect_in_step(puppet);
        return;
    }
    say(puppet, "list-tube-used");
    ck_assert_msg(!test_starts_with(hear(puppet), "returned"), "the connection is still open");
    say(puppet, "new-client");
}

/* Refuses each call as the first of a connection. */
static void expect_all_refused(struct test_client *puppet, enum library library, const char *word)
{
    for (int i = 0; i < ROWS(changes) + ROWS(views); i++) {
        const char *call = i < ROWS(changes) ? changes[i] : views[i - ROWS(changes)];
        if (has_call(library, call)) {
            say(puppet, "new-client");
            expect_refusal(puppet, call, word);
        }
    }
}

/* That nothing has happened since put_one_in_each_state. */
static void expect_untouched(struct test_client *admin)
{
    expect_state(admin, 1, "ready");
    expect_state(admin, 2, "delayed");
    expect_state(admin, 3, "reserved");
    expect_state(admin, 4, "buried");
    expect_field(admin, "stats-tube default", "pause", "0");
    expect_field(admin, "stats", "total-jobs", "4");
}

static struct test_server *start_with_tokens(const char *flags)
{
    const char *file = test_format("%s/tokens", test_directory());

    expect_status(test_run("admin " TOKEN "\n", "umask 077 && cat >%s", file), 0);
    return test_server_start(test_format("--token-file %s %s", file, flags));
}

static struct test_client *dial_admin(const struct test_server *server)
{
    struct test_client *admin = dial(server);

    ask(admin, "auth " TOKEN, "AUTHENTICATED");
    put_one_in_each_state(admin);
    return admin;
}

TEST_EACH(without_a_role_every_call_raises, LIBRARIES)
{
    struct test_server *server = start_with_tokens("");
    struct test_client *admin = dial_admin(server);

    expect_all_refused(library_start(_i, address_of(server)), _i, "INTERNAL_ERROR");
    expect_untouched(admin);
}

TEST_EACH(an_observer_may_look_and_every_change_raises, LIBRARIES)
{
    struct test_server *server = start_with_tokens("--trust 127.0.0.1=observer");
    struct test_client *admin = dial_admin(server), *puppet = library_start(_i, address_of(server));

    for (int i = 0; i < ROWS(changes); i++) {
        if (!has_call(_i, changes[i]))
            continue;
        expect_refusal(puppet, changes[i], "INTERNAL_ERROR");
        if (test_starts_with(changes[i], "watch") || test_starts_with(changes[i], "ignore"))
            expect_was_closed(puppet, _i);
        else
            expect_in_step(puppet);
    }
    expect_success(puppet, "stats-job 1");
    expect_untouched(admin);
}

/* No library has a call for `auth`, but Beaneater can send any command. It takes UNAUTHORIZED for
 * success, so what counts is that the calls after it raise. */
TEST(after_a_bad_token_calls_raise)
{
    struct test_server *server = start_with_tokens("");
    struct test_client *admin = dial_admin(server),
                       *puppet = library_start(BEANEATER, address_of(server));

    ask(puppet, "auth not-" TOKEN, "returned UNAUTHORIZED");
    expect_refusal(puppet, "put 5", "INTERNAL_ERROR");
    expect_refusal(puppet, "delete 1", "INTERNAL_ERROR");
    expect_untouched(admin);
    ask(puppet, "auth " TOKEN, "returned AUTHENTICATED");
    ask(puppet, "put 5", "returned 5");
}

TEST_EACH(over_the_connection_limit_every_call_raises, LIBRARIES)
{
    struct test_server *server = test_server_start("--max-connections 1");
    struct test_client *admin = dial(server);

    put_one_in_each_state(admin);
    struct test_client *puppet = library_start(_i, address_of(server));
    expect_all_refused(puppet, _i, "OUT_OF_MEMORY");
    expect_untouched(admin);

    say(admin, "quit");
    expect_closed(admin);
    say(puppet, "new-client");
    ask(puppet, "put 5", "returned 5");
}

static void expect_put_refused(struct test_client *puppet, struct test_client *admin, int size,
                               const char *word)
{
    long before = ask_number(admin, "stats", "total-jobs");

    expect_refusal(puppet, test_format("put %d", size), word);
    expect_in_step(puppet);
    ck_assert_int_eq(ask_number(admin, "stats", "total-jobs"), before);
}

TEST_EACH(a_job_that_is_too_big_raises, LIBRARIES)
{
    struct test_server *server = test_server_start("");
    struct test_client *admin = dial(server), *puppet = library_start(_i, address_of(server));

    expect_put_refused(puppet, admin, 65536, "JOB_TOO_BIG");
    expect_put_refused(puppet, admin, 5000000, "JOB_TOO_BIG");
    ask(puppet, "put 65535", "returned 1");
}

/* jackd listens for a reply only once it has written the whole body, and would miss an early one.
 */
TEST_EACH(a_put_is_refused_only_after_its_body, 5)
{
    static const struct {
        const char *flags, *command, *refusal;
    } rows[] = {
        {"-z 1000", "list-tubes", "JOB_TOO_BIG"},
        {"-z 1M", "drain", "DRAINING"},
        {"-z 1M", "set-policy default max-jobs 1", "OUT_OF_MEMORY"},
        {"-z 1M --max-memory 256K", "list-tubes", "OUT_OF_MEMORY"},
        {"-z 1M --trust 127.0.0.1=observer", "list-tubes", "INTERNAL_ERROR UNAUTHORIZED"},
    };
    enum { HALF = 250000 };
    struct test_client *client = dial_new_server(rows[_i].flags);

    say(client, "put 0 0 60 1\r\nx\r\n%s", rows[_i].command);
    hear(client);
    hear(client);
    say(client, "put 0 0 60 %d", 2 * HALF);
    say_bytes(client, repeated('x', HALF), HALF);
    expect_silence(client, 0.05);
    ask(client, repeated('x', HALF), rows[_i].refusal);
}

TEST_EACH(a_put_into_a_full_tube_raises, LIBRARIES)
{
    struct test_server *server = test_server_start("");
    struct test_client *admin = dial(server), *puppet = library_start(_i, address_of(server));

    ask(admin, "set-policy default max-jobs 1", "POLICY_SET");
    ask(puppet, "put 5", "returned 1");
    expect_put_refused(puppet, admin, 5, "OUT_OF_MEMORY");
    expect_put_refused(puppet, admin, 60000, "OUT_OF_MEMORY");
    expect_success(puppet, "delete 1");
    expect_success(puppet, "put 5");
}

/* Beaneater tries three times, and then closes the connection itself. */
TEST_EACH(a_put_on_a_draining_server_raises, LIBRARIES)
{
    struct test_server *server = test_server_start("");
    struct test_client *admin = dial(server), *puppet = library_start(_i, address_of(server));

    ask(admin, "drain", "DRAINING");
    expect_refusal(puppet, "put 60000", "DRAINING");
    if (_i == BEANEATER)
        expect_refusal(puppet, "list-tube-used", "NotConnected");
    else
        expect_in_step(puppet);
    expect_field(admin, "stats", "total-jobs", "0");
}

TEST_EACH(a_put_on_a_server_without_memory_raises, LIBRARIES)
{
    struct test_server *server = test_server_start("--max-memory 1M");
    struct test_client *admin = dial(server), *puppet = library_start(_i, address_of(server));

    expect_in_step(puppet);
    fill_with_jobs(admin, 100);
    expect_put_refused(puppet, admin, 100, "OUT_OF_MEMORY");
    expect_put_refused(puppet, admin, 60000, "OUT_OF_MEMORY");
    ask(puppet, "reserve", "returned 1");
    expect_success(puppet, "delete 1");
}

/* Uses up the room that a full disk keeps for changes to jobs. Job 1 is left reserved. */
static void release_until_refused(struct test_client *client)
{
    do {
        reserve_job(client, 1);
        say(client, "release 1 0 0");
    } while (strcmp(hear(client), "RELEASED") == 0);
    ck_assert_str_eq(client->reply, "OUT_OF_MEMORY");
}

TEST_EACH(a_change_on_a_full_disk_raises, LIBRARIES)
{
    struct faulty faulty = start_faulty("-F -s 16384");
    struct test_client *admin = dial(faulty.server);
    struct test_client *puppet = library_start(_i, address_of(faulty.server));

    put_one_in_each_state(admin);
    long held = put_job(admin, "e");
    ask(admin, "reserve", "RESERVED 1 1\r\na");
    ask(puppet, "reserve", test_format("returned %ld", held));
    ask(admin, "release 1 0 0", "RELEASED");
    set_fault(faulty, "full", true);
    fill_with_jobs(admin, 100);
    expect_put_refused(puppet, admin, 100, "OUT_OF_MEMORY");

    release_until_refused(admin);
    const char *const calls[] = {"release 5", "bury 5", "kick 1", "kick-job 4"};
    for (int i = 0; i < ROWS(calls); i++) {
        expect_refusal(puppet, calls[i], "OUT_OF_MEMORY");
        expect_in_step(puppet);
    }
    expect_state(admin, 4, "buried");
    expect_state(admin, held, "reserved");
    expect_success(puppet, "delete 5");
}

TEST_EACH(a_bad_name_raises, LIBRARIES)
{
    const char *const calls[] = {"stats-tube a*b", "pause-tube a*b"};
    struct test_server *server = test_server_start("");
    struct test_client *puppet = library_start(_i, address_of(server));

    for (int i = 0; i < ROWS(calls); i++) {
        if (!has_call(_i, calls[i]))
            continue;
        expect_refusal(puppet, calls[i], "BAD_FORMAT");
        expect_in_step(puppet);
    }
}

/* Beaneater and Pheanstalk remember the used tube, and so send no new `use`. */
TEST_EACH(a_bad_name_that_was_noticed_does_not_harm_the_next_call, LIBRARIES)
{
    struct test_server *server = test_server_start("");
    struct test_client *puppet = library_start(_i, address_of(server));

    expect_success(puppet, "use mail");
    expect_success(puppet, "watch mail");
    expect_refusal(puppet, "use mail/a@b", "BAD_FORMAT");
    ask(puppet, "put 5", "returned 1");
    expect_refusal(puppet, "watch mail/a@b", "BAD_FORMAT");
    ask(puppet, "reserve", "returned 1");
    expect_job(dial(server), 1, "tube", "mail");
}

/* A full server has a margin for the tubes of new workers, but it is not endless. */
TEST_EACH(a_watch_without_memory_raises, LIBRARIES)
{
    struct test_server *server = test_server_start("--max-memory 1M");
    struct test_client *puppet = library_start(_i, address_of(server));
    int count = 0;

    fill_with_jobs(dial(server), 100);
    expect_success(puppet, "use mail");
    expect_success(puppet, "watch mail");
    expect_success(puppet, "use default");
    do
        say(puppet, "watch tube-%d", ++count);
    while (test_starts_with(hear(puppet), "returned"));
    assert_contains(puppet->reply, "raised ");
    assert_contains(puppet->reply, "OUT_OF_MEMORY");

    /* The other two connect again and repeat their watches, which may be refused in turn. */
    say(puppet, "list-tube-used");
    if (test_starts_with(hear(puppet), "returned"))
        ck_assert(_i != JACKD && strcmp(puppet->reply, "returned default") == 0);
}

/* go-beanstalk sends `use` and `watch` together with the command that needs them, and from then on
 * takes them for done. So what follows a refused one must not run. */
static const char *const unchecked[] = {"use -mail\r\nput 0 0 60 1\r\nx",
                                        "watch -mail\r\nreserve-with-timeout 0"};

TEST_EACH(a_client_that_does_not_check_a_bad_name_never_gets_the_wrong_tube, ROWS(unchecked))
{
    struct test_server *server = test_server_start("");
    struct test_client *admin = dial(server), *client = dial(server);

    put_job(admin, "not for this client");
    ask(client, unchecked[_i], "BAD_FORMAT");
    expect(client, "BAD_FORMAT");
    expect_closed(client);
    expect_field(admin, "stats", "total-jobs", "1");
    expect_job(admin, 1, "reserves", "0");
}

TEST(an_unchecked_use_on_a_full_server_puts_into_the_right_tube_later)
{
    struct test_server *server = test_server_start("--max-memory 1M");
    struct test_client *admin = dial(server), *client = dial(server);
    const char *put = test_format("put 0 0 60 5000\r\n%s", repeated('x', 5000));
    int count = fill_with_jobs(admin, 100);

    ask(client, test_format("use mail\r\n%s", put), "USING mail");
    expect(client, "OUT_OF_MEMORY");
    ask(admin, "flush-tube default", test_format("FLUSHED %d", count));
    ask(client, put, test_format("INSERTED %d", count + 1));
    expect_job(admin, count + 1, "tube", "mail");
}

TEST(nothing_runs_after_a_watch_without_memory)
{
    struct test_server *server = test_server_start("--max-memory 1M");
    struct test_client *admin = dial(server), *client = dial(server);

    fill_with_jobs(admin, 100);
    for (int count = 1;; count++) {
        say(client, "watch tube-%d\r\nlist-tube-used", count);
        if (!test_starts_with(hear(client), "WATCHING "))
            break;
        expect(client, "USING default");
    }
    ck_assert_str_eq(client->reply, "OUT_OF_MEMORY");
    expect_closed(client);
}
