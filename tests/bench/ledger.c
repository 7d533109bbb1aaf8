#include "ledger.h"

#include "support/rng.h"
#include "util.h"

#include <inttypes.h>
#include <string.h>
#include <sys/mman.h>

enum { SERIAL_SIZE = 8, TEXT_OFFSETS = 256 };

static const uint64_t ID_LIMIT = UINT64_C(1) << 30;
/* Set beside a serial number once its job has been delivered. No scenario reserves one twice. */
static const uint32_t DELIVERED = UINT32_C(1) << 31;
static const uint64_t LOW_NIBBLES = 0x0f0f0f0f0f0f0f0f, LETTERS = 0x4141414141414141;

struct ledger ledger_create(size_t body_size, bool canned)
{
    struct ledger ledger = {.body_size = body_size, .canned = canned};
    struct rng rng = {1};
    ledger.text = allocate(body_size + TEXT_OFFSETS);
    for (size_t i = 0; i < body_size + TEXT_OFFSETS; i++)
        ledger.text[i] = (char)('a' + rng_below(&rng, 26));

    ledger.serials = mmap(NULL, ID_LIMIT * sizeof(uint32_t), PROT_READ | PROT_WRITE,
                          MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (ledger.serials == MAP_FAILED)
        fail_errno("mmap");
    return ledger;
}

/* One letter for each four bits. */
static uint64_t letters_of(uint64_t serial)
{
    return ((serial | serial << 28) & LOW_NIBBLES) + LETTERS;
}

static uint32_t serial_of(uint64_t letters)
{
    uint64_t nibbles = letters - LETTERS;
    return (uint32_t)(nibbles | nibbles >> 28);
}

char *ledger_write_body(struct ledger *ledger, char *out)
{
    uint32_t serial = ++ledger->last_serial;
    uint64_t letters = letters_of(serial);
    out = mempcpy(out, &letters, SERIAL_SIZE);
    return mempcpy(out, ledger->text + serial % TEXT_OFFSETS, ledger->body_size - SERIAL_SIZE);
}

static void record(struct ledger *ledger, uint64_t id, uint32_t serial, uint32_t delivered)
{
    if (id == 0 || id >= ID_LIMIT)
        fail("job id %" PRIu64 " is out of range", id);
    uint32_t known = ledger->serials[id];
    ledger->serials[id] = known | serial | delivered;
    if (known && (known & ~DELIVERED) != serial && !ledger->canned)
        fail("id %" PRIu64 " was given to two different jobs", id);
    if (known & delivered)
        fail("job %" PRIu64 " was delivered twice", id);
}

void ledger_inserted(struct ledger *ledger, uint64_t id, uint32_t serial)
{
    record(ledger, id, serial, 0);
}

void ledger_reserved(struct ledger *ledger, uint64_t id, const char *body, size_t size)
{
    if (size != ledger->body_size)
        fail("job %" PRIu64 " has %zu bytes, not %zu", id, size, ledger->body_size);
    uint64_t letters;
    memcpy(&letters, body, SERIAL_SIZE);
    uint32_t serial = serial_of(letters);
    if (letters != letters_of(serial) ||
        memcmp(body + SERIAL_SIZE, ledger->text + serial % TEXT_OFFSETS, size - SERIAL_SIZE) != 0)
        fail("the body of job %" PRIu64 " is damaged", id);
    record(ledger, id, serial, DELIVERED);
}
