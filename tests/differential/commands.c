#include "commands.h"

#include "support/scope.h"
#include "support/test.h"

/* Capitals stand for: Id, Tube, Kept tube, Priority, Seconds, Run time, Count, and size with Body.
 */
static const struct {
    uint32_t weight;
    const char *pattern;
} forms[] = {
    {40, "put P S R B"},
    {30, "reserve-with-timeout 0"},
    {12, "reserve-job I"},
    {30, "delete I"},
    {25, "release I P S"},
    {25, "bury I P"},
    {6, "touch I"},
    {6, "kick C"},
    {6, "kick-job I"},
    {4, "peek I"},
    {4, "peek-ready"},
    {4, "peek-delayed"},
    {4, "peek-buried"},
    {8, "use T"},
    {8, "watch T"},
    {8, "ignore T"},
    {2, "pause-tube K S"},
    {1, "pause-tube T 0"},
    {15, "stats-job I"},
    {10, "stats-tube T"},
    {6, "stats"},
    {3, "list-tubes"},
    {3, "list-tubes-watched"},
    {2, "list-tube-used"},
    {1, "nonsense I"},
    {1, "delete T"},
    {1, "peek I I"},
    {1, "bury I"},
    {1, "release I P T"},
    {1, "watch -T"},
    {1, "use T T"},
    {1, "stats-tube T*"},
};

static const char *const tubes[] = {"default", "default", KEPT_TUBE, "a.b/c", "Q(1);$_+"};
static const char *const priorities[] = {"0", "1", "1", "007", "1023", "1024", "4294967295"};

#define PICK(rng, table) (table)[rng_below(rng, ROWS(table))]

static const char *random_body(struct rng *rng)
{
    char body[MAX_JOB_SIZE + 4] = "";
    uint32_t size = rng_below(rng, sizeof body);

    for (uint32_t i = 0; i < size; i++)
        body[i] = "ab \r\n\xff"[rng_below(rng, 6)];
    return test_format("%u\r\n%s", size, body);
}

/* No timer may end during a run, and no two so close together that their order is in doubt. */
static const char *random_long_time(struct rng *rng)
{
    return test_format("%u000", 1 + rng_below(rng, 1000000));
}

static const char *expand(struct rng *rng, char letter, long recent_id)
{
    switch (letter) {
    case 'I':
        return test_format("%ld",
                           rng_one_in(rng, 2) ? recent_id : 1 + rng_below(rng, recent_id + 2));
    case 'T':
        return PICK(rng, tubes);
    case 'K':
        return rng_one_in(rng, 2) ? "default" : KEPT_TUBE;
    case 'P':
        return PICK(rng, priorities);
    case 'S':
        return rng_one_in(rng, 4) ? random_long_time(rng) : "0";
    case 'R':
        return random_long_time(rng);
    case 'C':
        return test_format("%u", rng_below(rng, 5));
    case 'B':
        return random_body(rng);
    default:
        return test_format("%c", letter);
    }
}

static const char *random_pattern(struct rng *rng)
{
    const char *chosen = NULL;
    uint32_t total = 0;

    for (int i = 0; i < ROWS(forms); i++) {
        total += forms[i].weight;
        if (rng_below(rng, total) < forms[i].weight)
            chosen = forms[i].pattern;
    }
    return chosen;
}

const char *random_command(struct rng *rng, long recent_id)
{
    const char *command = "";

    for (const char *letter = random_pattern(rng); *letter; letter++)
        command = test_format("%s%s", command, expand(rng, *letter, recent_id));
    return command;
}
