/* A protocol client that lets a test read as a script:
 *
 *     struct test_client *worker = dial(test_server_start(""));
 *     ask(worker, "put 0 0 60 2\r\nhi", "INSERTED 1");
 *     ask(worker, "reserve", "RESERVED 1 2\r\nhi");
 *     expect_field(worker, "stats-job 1", "state", "reserved");
 *
 * Every function fails the test on an error or when patience runs out. Returned text belongs to
 * the client, and lasts until it next hears something. */
#pragma once

#include "support/server.h"

struct test_client {
    int fd;
    char said[128]; /* the start of the last line sent, for failure messages */
    char *reply;    /* the last reply, with a NUL in place of its final CRLF */
    size_t reply_size;
    char input[4096];
    size_t input_start, input_end;
};

/* Clients last until the test ends. These retry while nothing listens yet. */
struct test_client *dial(const struct test_server *server);
struct test_client *dial_address(const char *numeric_host, int port);
struct test_client *dial_unix(const char *path);
void hang_up(struct test_client *client);

/* Sends the text and a CRLF. */
void say(struct test_client *client, const char *format, ...) PRINTF_LIKE(2);
void say_bytes(struct test_client *client, const void *bytes, size_t size);

/* One whole reply: its line and, after OK, FOUND or RESERVED, a CRLF and the body. */
const char *hear(struct test_client *client);
/* The same, but NULL if the connection ends first. */
const char *hear_unless_closed(struct test_client *client);

void expect(struct test_client *client, const char *reply);
void expect_silence(struct test_client *client, double seconds);
void expect_closed(struct test_client *client);

/* `say`, then `expect`. */
void ask(struct test_client *client, const char *command, const char *reply);

/* Puts a job with priority 0, no delay and a TTR of 60 into the used tube. Returns its id. */
long put_job(struct test_client *client, const char *body);

/* Puts `count` such jobs of `size` bytes, pipelined. */
void put_jobs(struct test_client *client, int count, int size);

/* The body of the OK reply to `command`. */
const char *ask_body(struct test_client *client, const char *command);

/* The value of the first `key: value` line in that body, at any depth. */
const char *ask_field(struct test_client *client, const char *command, const char *key);
long ask_number(struct test_client *client, const char *command, const char *key);
void expect_field(struct test_client *client, const char *command, const char *key,
                  const char *value);

/* Repeats the command until the field has the value. */
void await_field(struct test_client *client, const char *command, const char *key,
                 const char *value);
