#include "syncer.h"

void syncer_plan(struct sync_request *request, const struct segment *first,
                 struct watermark_request watermark, bool with_directory)
{
    *request = (struct sync_request){.disk = watermark.disk, .with_directory = with_directory};
    for (const struct segment *segment = first;; segment = segment->next) {
        request->names[request->name_count++] = segment->name;
        if (segment->name.number == watermark.value.reached.segment)
            break;
        if (request->name_count == SEGMENTS_PER_SYNC) {
            watermark.value.reached = (struct position){segment->name.number, segment->length};
            break;
        }
    }
    request->watermark = watermark;
}

/* The file need not be kept open: Linux reports an unseen write error to a new descriptor too. */
static bool sync_segment(struct sync_request *request, struct file_name name)
{
    struct file_name_text text = file_name_text(name);
    int file, error = disk_open_file(request->disk, text.text, DISK_WRITE, &file);
    if (!error) {
        error = disk_sync(request->disk, file);
        disk_close_file(request->disk, file);
    }
    return !fault_set(&request->fault, error, "sync", text.text);
}

void syncer_run(void *argument)
{
    struct sync_request *request = argument;
    nanos started = clock_now();

    bool is_synced = true;
    for (int i = 0; i < request->name_count && is_synced; i++)
        is_synced = sync_segment(request, request->names[i]);
    if (is_synced && request->with_directory)
        is_synced = !fault_set(&request->fault, disk_sync_directory(request->disk), "sync", "");

    request->sync_time = clock_now() - started;
    (is_synced ? manifest_write_watermark : manifest_clear_watermark)(&request->watermark);
}
