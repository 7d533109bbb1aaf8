/* Lets a test of the simulated server read as a script:
 *
 *     struct peer *worker = first_peer();
 *     tell(worker, "put 0 5 60 2\r\nhi", "INSERTED 1");
 *     tell(worker, "reserve", "");
 *     hear_after(worker, 5 * SECOND, "RESERVED 1 2\r\nhi");
 *
 * Commands and replies are given without their last CRLF; "" is silence. Returned text lasts until
 * the test ends. */
#pragma once

#include "sim.h"
#include "support/scope.h"
#include "support/test.h"

/* Connects to a new simulation, which is checked and stopped when the test ends. */
struct peer *first_peer(void);
struct peer *another_peer(const struct peer *peer);

/* Sends a line, and leaves it to the test to give the peer its turns. */
void queue(struct peer *peer, const char *format, ...) PRINTF_LIKE(2);
/* Runs a command at once, with no tick before or after it. */
void slip_in(struct peer *peer, const char *command);

/* Settles the simulation, and takes all that the peer has heard. */
char *heard(struct peer *peer);
char *answer_to(struct peer *peer, const char *format, ...) PRINTF_LIKE(2);

/* The number after "<key>: " in a reply. */
long long number_in(const char *reply, const char *key);

/* Puts jobs with priority 0, a TTR of 60, and bodies that differ. */
void put_many(struct peer *peer, int count, int delay);
/* Reserves jobs, which must be there. */
void reserve_many(struct peer *peer, int count);
/* Queues a command whose text gives a rate to that many tubes, t0 and on, and ends in `last_line`.
 */
void queue_many_rules(struct peer *peer, const char *command, int count, const char *last_line);

/* Macros, so that a failure names the line of the script. */

#define hear_now(peer, reply) ck_assert_str_eq(heard(peer), reply)

#define tell(peer, command, reply) ck_assert_str_eq(answer_to(peer, "%s", command), reply)

/* The reply comes after exactly this long: not a nanosecond sooner. */
#define hear_after(peer, duration, reply)                                                          \
    do {                                                                                           \
        sim_wait((peer)->sim, (duration)-1);                                                       \
        hear_now(peer, "");                                                                        \
        sim_wait((peer)->sim, 1);                                                                  \
        hear_now(peer, reply);                                                                     \
    } while (0)

/* The reply has these whole lines. */
#define shows(peer, command, lines) assert_contains(answer_to(peer, "%s", command), "\n" lines "\n")

#define counts(peer, command, key, number)                                                         \
    ck_assert_int_eq(number_in(answer_to(peer, "%s", command), key), number)
