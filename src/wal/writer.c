#include "writer.h"

static void seal(struct chunk *chunk)
{
    const struct pinned_body *body = chunk->bodies, *bodies_end = body + chunk->body_count;
    uint64_t offset = chunk->offset;

    for (size_t at = 0; at < chunk->bytes.end;) {
        char *header = chunk->bytes.data + at;
        size_t size = FRAME_HEADER + frame_length(header);
        struct text rest = body < bodies_end && body->at <= at + size ? body++->bytes : text_of("");
        frame_seal(header, rest, chunk->name.salt, offset);
        offset += size;
        at += size - rest.length;
    }
}

static int write_chunk(struct disk *disk, int file, struct chunk *chunk)
{
    struct iovec pieces[2 * BODIES_PER_CHUNK + 1], *piece = pieces;
    size_t at = 0;

    seal(chunk);
    for (int i = 0; i < chunk->body_count; i++) {
        const struct pinned_body *body = &chunk->bodies[i];
        *piece++ = (struct iovec){chunk->bytes.data + at, body->at - at};
        *piece++ = (struct iovec){(void *)body->bytes.data, body->bytes.length};
        at = body->at;
    }
    *piece++ = (struct iovec){chunk->bytes.data + at, chunk->bytes.end - at};
    return disk_write(disk, file, pieces, (int)(piece - pieces), chunk->offset);
}

/* Opens the chunk's segment, which may have to be made from a spare first. */
static int open_segment(struct write_request *request, struct chunk *chunk)
{
    struct disk *disk = request->disk;
    struct file_name_text name = file_name_text(chunk->is_in_spare ? chunk->spare : chunk->name);
    int file, error = disk_open_file(disk, name.text, DISK_WRITE, &file);
    if (chunk->is_in_spare && error == ENOENT) /* there was no spare, or somebody has removed it */
        error = disk_open_file(disk, name.text, DISK_CREATE, &file);
    if (!error && chunk->is_in_spare)
        error = disk_rename(disk, name.text, file_name_text(chunk->name).text);
    if (error) {
        disk_close_file(disk, file);
        return error;
    }

    request->has_renamed |= chunk->is_in_spare;
    chunk->is_in_spare = false;
    disk_close_file(disk, request->file);
    request->file = file;
    request->name = chunk->name;
    return 0;
}

static bool sync_segment(struct write_request *request, bool is_last)
{
    nanos started = clock_now();
    int error = disk_sync(request->disk, request->file);
    if (!error && is_last && request->has_renamed && !(error = disk_sync_directory(request->disk)))
        request->has_renamed = false;
    request->sync_time += clock_now() - started;

    if (!error)
        return true;
    fault_set(&request->fault, error, "sync", file_name_text(request->name).text);
    manifest_clear_watermark(&request->watermark);
    return false;
}

void writer_run(void *argument)
{
    struct write_request *request = argument;
    request->fault.error = 0;
    request->sync_time = 0;

    list_for_each (link, &request->chunks) {
        struct chunk *chunk = chunk_of(link);
        bool is_open = request->file >= 0 && request->name.number == chunk->name.number;
        int error = is_open ? 0 : open_segment(request, chunk);
        if (error || (error = write_chunk(request->disk, request->file, chunk))) {
            fault_set(&request->fault, error, "write to", file_name_text(chunk->name).text);
            return;
        }

        bool is_last = link->next == &request->chunks;
        bool leaves_segment = is_last || chunk_of(link->next)->name.number != chunk->name.number;
        if (request->syncs && leaves_segment && !sync_segment(request, is_last))
            return;
    }
    if (request->writes_watermark)
        manifest_write_watermark(&request->watermark);
}
