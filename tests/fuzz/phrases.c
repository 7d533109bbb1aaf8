#include "phrases.h"

#include "protocol/command.h"
#include "unit/harness/sim.h"

/* Alternatives, each ending in a comma. */
static const char *const examples[] = {
    [ARGUMENT_U32] = "0,1,2,3,5,1024,4294967295,",
    [ARGUMENT_U64] = "0,1,1,1,2,2,2,3,3,4,5,6,7,8,99,18446744073709551615,",
    [ARGUMENT_PAGE_SIZE] = "1,1,2,1000,",
    [ARGUMENT_SECONDS] = "0,0,0,1,2,0.001,1.5,4294967295,",
    [ARGUMENT_TIMEOUT] = "0,0,1,0.5,99999999999,",
    [ARGUMENT_TUBE] = "default,default,default,a,a,b,1e3,",
    [ARGUMENT_STATE] = "ready,ready,delayed,reserved,buried,",
    [ARGUMENT_BOUND] = "0,1,2,99,-1,",
    [ARGUMENT_BODY_SIZE] = "1,",
    [ARGUMENT_TAIL] = "idp:k,idp:k:1,idp:j:0.5,1 2,",
    [ARGUMENT_WORD] = (SIM_TOKEN ",put,set-policy,"),
};

static const char settings[] =
    "max-attempts 1,max-attempts 2,max-attempts off,dead-letter a,dead-letter default,"
    "dead-letter off,backoff 0.5,backoff off,backoff-max 1,max-jobs 3,max-jobs off,max-reserved 1,"
    "max-reserved off,rate 1,rate 5000,rate off,ttl 1,ttl 0.001,ttl off,unique on,unique off,";

static struct text one_of(const char *alternatives, struct rng *rng)
{
    struct text rest = text_of(alternatives), picked = rest;
    for (uint32_t seen = 1; rest.length > 0; seen++, rest = text_after(rest, 1)) {
        struct text next = text_take_until(&rest, ',');
        if (rng_one_in(rng, seen))
            picked = next;
    }
    return picked;
}

static void add_word(struct buffer *buffer, struct text word)
{
    buffer_add_string(buffer, " ");
    buffer_add_text(buffer, word);
}

void phrases_add_command(struct buffer *buffer, struct rng *rng)
{
    enum { SETTING = 1 };
    static const enum command_id common[] = {
        COMMAND_PUT,
        COMMAND_PUT,
        COMMAND_PUT,
        COMMAND_PUT,
        COMMAND_USE,
        COMMAND_LIST_JOBS,
        COMMAND_RESERVE_WITH_TIMEOUT,
        COMMAND_SET_POLICY,
    };
    enum command_id id = rng_one_in(rng, 2) ? common[rng_below(rng, sizeof common / sizeof *common)]
                                            : rng_below(rng, COMMAND_COUNT);

    buffer_add_text(buffer, commands[id].name);
    for (int i = 0; i < COMMAND_MAX_ARGUMENTS && commands[id].parameters[i].label; i++) {
        const struct parameter *parameter = &commands[id].parameters[i];
        if (parameter->is_optional && rng_one_in(rng, 2))
            break;
        if (id == COMMAND_SET_POLICY && i == SETTING) {
            add_word(buffer, one_of(settings, rng));
            break;
        }
        add_word(buffer, one_of(examples[parameter->type], rng));
    }
    if (id == COMMAND_PUT)
        buffer_printf(buffer, "\r\n%c", 'a' + rng_below(rng, 3));
    buffer_add_string(buffer, "\r\n");
}
