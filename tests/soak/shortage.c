#include "shortage.h"

#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>

enum { PATIENT_STEPS = 30 * PATIENCE_SECONDS, PROBE_SIZE = 20000 };

static bool takes_a_put(struct test_client *observer)
{
    ask(observer, "use probe", "USING probe");
    say(observer, "put 0 0 60 %d\r\n%*s", PROBE_SIZE, PROBE_SIZE, "");
    if (strcmp(hear(observer), "OUT_OF_MEMORY") == 0)
        return false;
    say(observer, "delete %s", observer->reply + strlen("INSERTED "));
    expect(observer, "DELETED");
    return true;
}

static void set_disk_full(const struct shortage *shortage, bool is_full)
{
    const char *path = test_format("%s/full", shortage->switches);
    ck_assert_int_eq(is_full ? mkdir(path, 0700) : remove(path), 0);
}

static void enter(struct shortage *shortage, int phase, uint32_t steps)
{
    shortage->phase = phase;
    shortage->steps_left = (int)steps;
}

static void start_filling(struct shortage *shortage, struct ledger *ledger)
{
    shortage->is_of_disk = !shortage->is_of_disk;
    ledger->is_flooding = true;
    if (shortage->is_of_disk) {
        ledger->disk_period++;
        set_disk_full(shortage, true);
    }
    enter(shortage, FILLING, PATIENT_STEPS);
}

/* Half of the time, a full disk is drained while it is still full. */
static void count_fill(struct shortage *shortage, struct soak *soak, struct test_client *observer)
{
    long used = ask_number(observer, "stats", "memory-used");

    DEMAND(used < MAX_MEMORY + MAX_MEMORY / 4, "%ld bytes of memory are used", used);
    shortage->memory_fills += used > MAX_MEMORY * 3 / 4;
    shortage->disk_fills += used <= MAX_MEMORY * 3 / 4 && shortage->is_of_disk;
    soak->ledger->is_flooding = !shortage->is_of_disk || rng_one_in(&soak->rng, 2);
    enter(shortage, FULL, rng_below(&soak->rng, 25));
}

void shortage_step(struct shortage *shortage, struct soak *soak, struct test_client *observer)
{
    bool is_over = shortage->steps_left-- == 0;

    if (shortage->phase == CALM && is_over) {
        start_filling(shortage, soak->ledger);
    } else if (shortage->phase == FILLING) {
        DEMAND(!is_over, "a flood is never refused");
        if (!takes_a_put(observer))
            count_fill(shortage, soak, observer);
    } else if (shortage->phase == FULL && is_over) {
        soak->ledger->is_flooding = false;
        if (shortage->is_of_disk)
            set_disk_full(shortage, false);
        enter(shortage, EMPTYING, PATIENT_STEPS);
    } else if (shortage->phase == EMPTYING) {
        DEMAND(!is_over, "puts do not resume");
        if (!takes_a_put(observer))
            return;
        soak->ledger->disk_period += shortage->is_of_disk;
        enter(shortage, CALM, 10 + rng_below(&soak->rng, 60));
    }
}
