#include "read_ahead.h"

#include "base/minmax.h"
#include "frame.h"

/* Long enough for a hand-over to cost little. A larger frame is a run by itself. */
enum { RUN_SIZE = 256 * 1024 };

static void read_run(void *argument)
{
    struct read_request *request = argument;
    struct reader *reader = &request->reader;
    uint64_t start = request->offset, end = start;

    if (start < reader->size)
        reader_at(reader, start, min(RUN_SIZE, reader->size - start));
    const char *first = frame_read(reader, request->salt, start);
    if (first) {
        do
            end += FRAME_HEADER + frame_length(first + (end - start));
        while (end + FRAME_HEADER <= reader->end &&
               frame_is_intact(first + (end - start), reader->end - end, request->salt, end));
    }
    request->frames = (struct text){first, end - start};
}

void read_ahead_open(struct read_ahead *ahead, struct io_thread *thread, struct disk *disk,
                     struct file_name name, uint64_t offset)
{
    *ahead = (struct read_ahead){.thread = thread};
    for (int i = 0; i < 2; i++)
        ahead->requests[i] = (struct read_request){reader_open(disk, file_name_text(name).text),
                                                   name.salt, .offset = offset};
}

struct text read_ahead_next(struct read_ahead *ahead)
{
    struct read_request *request = &ahead->requests[ahead->next];
    if (!io_thread_collect(ahead->thread, true))
        read_run(request);

    ahead->next = !ahead->next;
    struct read_request *following = &ahead->requests[ahead->next];
    following->offset = request->offset + request->frames.length;
    if (request->frames.length > RUN_SIZE / 2)
        io_thread_start(ahead->thread, read_run, following);
    return request->frames;
}

int read_ahead_close(struct read_ahead *ahead)
{
    io_thread_collect(ahead->thread, true);
    int first = reader_close(&ahead->requests[0].reader);
    int second = reader_close(&ahead->requests[1].reader);
    return first ? first : second;
}
