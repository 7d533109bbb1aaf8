#include "phrases.h"

#include "protocol/command.h"
#include "unit/harness/sim.h"

/* Alternatives, each ending in a comma. */
#define TUBES "default,default,default,default/a,default/b,default/a/b,a,a,b,1e3,"

static const char *const examples[] = {
    [ARGUMENT_U32] = "0,1,2,3,5,1024,4294967295,",
    [ARGUMENT_U64] = "0,1,1,1,2,2,2,3,3,4,5,6,7,8,99,18446744073709551615,",
    [ARGUMENT_PAGE_SIZE] = "1,1,2,1000,",
    [ARGUMENT_WEIGHT] = "1,2,1000000,",
    [ARGUMENT_SECONDS] = "0,0,0,1,2,0.001,1.5,4294967295,",
    [ARGUMENT_TIMEOUT] = "0,0,1,0.5,99999999999,",
    [ARGUMENT_TUBE] = TUBES,
    [ARGUMENT_TUBES] = (TUBES "*,*,default/*,default/*,a*,"),
    [ARGUMENT_STATE] = "ready,ready,delayed,reserved,buried,",
    [ARGUMENT_BOUND] = "0,1,2,99,-1,",
    [ARGUMENT_WORD] = (SIM_TOKEN ",put,set-policy,"),
};

static const char settings[] =
    "max-attempts 1,max-attempts 2,max-attempts off,max-crashes 1,max-crashes off,dead-letter a,"
    "dead-letter default,dead-letter default/a,dead-letter off,backoff 0.5,backoff off,"
    "backoff-max 1,max-jobs 3,max-jobs off,max-reserved 1,max-reserved off,rate 1,rate 3,"
    "rate 5000,rate 1/1h,rate off,burst 3,burst 4294967295,burst off,ttl 1,ttl 1ms,ttl off,"
    "unique on,unique off,lanes on,lanes on,lanes on,lanes off,weight 5,weight off,";

#define PUT_TAGS                                                                                   \
    "idp:k,idp:k:1,idp:j:0.5,con:k,con:k,con:k:2,con:j,grp:a,grp:a,grp:b,aft:a,aft:a,aft:b,"

static const char import_tags[] =
    PUT_TAGS "state:buried,reserves:255,attempts:4294967295,crashes:1,origin:a,origin:default/a,"
             "cause:timeout,failed-ago:99999,failed-by:x,note:1,";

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

static void add_words(struct buffer *buffer, const char *alternatives, struct rng *rng)
{
    do
        add_word(buffer, one_of(alternatives, rng));
    while (rng_one_in(rng, 3));
}

static const char *examples_for(enum command_id id, enum argument_type type)
{
    if (type == ARGUMENT_TAIL)
        return id == COMMAND_PUT            ? PUT_TAGS
               : id == COMMAND_IMPORT_JOB   ? import_tags
               : id == COMMAND_DELETE_BATCH ? examples[ARGUMENT_U64]
                                            : settings;
    if (type == ARGUMENT_WORD && id == COMMAND_RESERVE_MODE)
        return "fifo,weighted,weighted-fair,";
    if (type == ARGUMENT_WORD && command_has_body(&commands[id]))
        return "merge,merge,replace,";
    return examples[type];
}

static void add_body(struct buffer *body, enum command_id id, struct rng *rng)
{
    if (id != COMMAND_SET_POLICIES && id != COMMAND_CHECK_POLICIES) {
        buffer_add_text(body, one_of("a,a,b,c,,", rng));
        return;
    }
    while (!rng_one_in(rng, 3)) {
        struct text value = one_of(settings, rng), key = text_take_until(&value, ' ');
        buffer_add_text(body, one_of(examples[ARGUMENT_TUBES], rng));
        add_word(body, key);
        buffer_printf(body, "=%.*s\n", (int)value.length - 1, value.data + 1);
    }
}

void phrases_add_command(struct buffer *buffer, struct rng *rng)
{
    static const enum command_id common[] = {
        COMMAND_PUT,        COMMAND_PUT,        COMMAND_PUT,
        COMMAND_PUT,        COMMAND_USE,        COMMAND_LIST_JOBS,
        COMMAND_SET_POLICY, COMMAND_SET_POLICY, COMMAND_RESERVE_WITH_TIMEOUT,
    };
    enum command_id id = rng_one_in(rng, 2) ? common[rng_below(rng, sizeof common / sizeof *common)]
                                            : rng_below(rng, COMMAND_COUNT);
    struct buffer body = buffer_new(buffer->memory);

    add_body(&body, id, rng);
    buffer_add_text(buffer, commands[id].name);
    for (int i = 0; i < COMMAND_MAX_ARGUMENTS && commands[id].parameters[i].label; i++) {
        const struct parameter *parameter = &commands[id].parameters[i];
        if (parameter->is_optional && rng_one_in(rng, 2))
            break;
        if (parameter->type == ARGUMENT_BODY_SIZE)
            buffer_printf(buffer, " %zu", buffer_length(&body));
        else if (parameter->type == ARGUMENT_TAIL)
            add_words(buffer, examples_for(id, parameter->type), rng);
        else
            add_word(buffer, one_of(examples_for(id, parameter->type), rng));
    }
    if (command_has_body(&commands[id])) {
        buffer_add_string(buffer, "\r\n");
        buffer_add_text(buffer, buffer_text(&body));
    }
    buffer_add_string(buffer, "\r\n");
    buffer_free(&body);
}
