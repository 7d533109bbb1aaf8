/* Starts the store on a directory made from the input. It may refuse, but must not crash, and what
 * it accepts it must be able to keep through another start. */
#include "../../../src/wal/file_name.h"
#include "../../../src/wal/frame.h"
#include "../sim/machine.h"

#include <assert.h>

enum { FILE_SIZE = 4096 };

enum shape {
    AS_BINLOG, /* the input is an old binlog */
    AS_FRAMES, /* it is frames, each a length, bytes and flags; they get checksums */
    AS_DAMAGE, /* it is places in the files of a log, each with bytes to put there */
    SHAPE_COUNT,
};

static void make_binlog(struct decoder *input)
{
    sim_set_bytes(sim_add_file("binlog.1", "\7\0\0\0", 4), 4, input->rest.data, input->rest.length);
}

static void make_log(struct machine *machine, int jobs)
{
    bool started = machine_start(machine);
    assert(started);
    while (jobs-- > 0)
        machine_put(machine, 500);
    machine_idle(machine, 0);
    machine_kill(machine);
}

static void append_frames(struct decoder *input)
{
    struct sim_file *file = sim_find("log.");
    struct file_name name;
    file_name_parse(file->name, &name);

    size_t at = FRAME_HEADER + frame_length(file->cached.data);
    for (struct text record; (record = take_name(input)).length > 0;) {
        char frame[FRAME_HEADER + UINT8_MAX];
        uint32_t flags = take_byte(input) << 29;
        put_u32(frame, record.length | (flags & FRAME_OF_BATCH ? flags : 0));
        memcpy(frame + FRAME_HEADER, record.data, record.length);
        frame_seal(frame, text_of(""), name.salt, at);
        sim_set_bytes(file, at, frame, FRAME_HEADER + record.length);
        at += FRAME_HEADER + record.length;
    }
}

static void damage_files(struct decoder *input)
{
    static const char *const names[] = {"state", "log.00000001", "log.00000002", "log.00000003"};
    while (input->rest.length > 0) {
        struct sim_file *file = sim_find(names[take_byte(input) % 4]);
        size_t at = take_number(input, UINT64_MAX) % (2 * FILE_SIZE);
        struct text bytes = take_name(input);
        sim_set_bytes(file, at, bytes.data, bytes.length);
    }
}

static void use_and_restart(struct machine *machine)
{
    machine_idle(machine, 0);
    uint64_t id = machine_put(machine, 10);
    bool restarted = machine_stop(machine);
    machine->config.salvage = false;
    restarted = restarted && machine_start(machine);
    assert(restarted && machine->engine->next_id > id);
    machine_stop(machine);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct decoder input = {.rest = {(const char *)data, size}};
    unsigned choice = take_byte(&input);
    enum shape shape = choice / 2 % SHAPE_COUNT;
    struct machine machine = machine_new(0, FILE_SIZE);

    sim_reset(1);
    if (shape == AS_BINLOG) {
        make_binlog(&input);
    } else {
        make_log(&machine, shape == AS_DAMAGE ? 18 : 0);
        (shape == AS_DAMAGE ? damage_files : append_frames)(&input);
    }

    machine.config.salvage = choice % 2;
    if (machine_start(&machine))
        use_and_restart(&machine);
    return 0;
}
