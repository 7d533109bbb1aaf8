#include "queue.h"

#include <assert.h>

enum {
    CHUNK_ROOM = 127 * 1024,
    IDLE_CHUNKS = 8,
    /* Timeouts go on while the disk hangs, so they need a limit of their own. */
    MOST_CHUNKS = 2048,
};

void queue_init(struct queue *queue, struct memory *memory)
{
    *queue = (struct queue){.memory = memory};
    list_init(&queue->chunks);
    list_init(&queue->idle);
}

static void free_chunk(struct queue *queue, struct chunk *chunk)
{
    buffer_free(&chunk->bytes);
    memory_free(queue->memory, chunk, sizeof *chunk);
}

void queue_release(struct queue *queue, struct list *chunks)
{
    for (struct list *link; (link = list_pop(chunks));) {
        queue->backlog -= chunk_of(link)->weight;
        queue->busy_count--;
        if (queue->idle_count == IDLE_CHUNKS) {
            free_chunk(queue, chunk_of(link));
        } else {
            list_insert_after(&queue->idle, link);
            queue->idle_count++;
        }
    }
}

void queue_free(struct queue *queue)
{
    queue_release(queue, &queue->chunks);
    for (struct list *link; (link = list_pop(&queue->idle));)
        free_chunk(queue, chunk_of(link));
}

/* Sees to it that the first idle chunk has this much room. */
static bool prepare_idle_chunk(struct queue *queue, size_t room)
{
    if (queue->idle_count == 0) {
        struct chunk *chunk = memory_alloc(queue->memory, sizeof *chunk);
        if (!chunk)
            return false;
        chunk->bytes = buffer_new(queue->memory);
        list_append(&queue->idle, &chunk->link);
        queue->idle_count++;
    }
    struct buffer *bytes = &chunk_of(queue->idle.next)->bytes;
    bytes->end = 0;
    return buffer_reserve(bytes, room);
}

bool queue_secure_memory(struct queue *queue)
{
    bool is_ready =
        queue->idle_count > 0 && chunk_of(queue->idle.next)->bytes.capacity > CHUNK_ROOM;
    return queue->busy_count < MOST_CHUNKS && (is_ready || prepare_idle_chunk(queue, CHUNK_ROOM));
}

static bool begin_chunk(struct queue *queue, const struct segment *segment)
{
    if (!prepare_idle_chunk(queue, min(CHUNK_ROOM, segment->size - segment->length)))
        return false;

    struct chunk *chunk = queue->filling = chunk_of(queue->idle.next);
    list_remove(&chunk->link);
    list_append(&queue->chunks, &chunk->link);
    queue->idle_count--;
    queue->busy_count++;
    chunk->name = segment->name;
    chunk->offset = segment->length;
    chunk->is_in_spare = false;
    chunk->body_count = 0;
    queue->backlog += chunk->weight = chunk->bytes.capacity;
    return true;
}

bool queue_begin_segment(struct queue *queue, struct segment *segment, struct file_name spare,
                         struct segment_header header)
{
    if (!begin_chunk(queue, segment))
        return false;
    struct chunk *chunk = queue->filling;
    chunk->is_in_spare = true;
    chunk->spare = spare;
    buffer_commit(&chunk->bytes, segment_header_write(chunk->bytes.data, header));
    segment->length = chunk->bytes.end;
    queue->can_extend = false;
    return true;
}

static inline void add_frame_header(struct queue *queue, struct segment *segment)
{
    struct chunk *chunk = queue->filling;
    char *frame = chunk->bytes.data + chunk->bytes.end;
    put_u32(frame, FRAME_OF_BATCH | FRAME_HAS_MORE | (queue->frame ? FRAME_CONTINUES : 0));
    queue->frame = frame;
    chunk->bytes.end += FRAME_HEADER;
    segment->length += FRAME_HEADER;
}

static bool begin_frame(struct queue *queue, struct segment *segment)
{
    const struct chunk *chunk = queue->filling;
    if ((!chunk || chunk->body_count == BODIES_PER_CHUNK ||
         chunk->bytes.end + FRAME_HEADER >= chunk->bytes.capacity) &&
        !begin_chunk(queue, segment))
        return false;
    add_frame_header(queue, segment);
    return true;
}

bool queue_add_whole(struct queue *queue, struct segment *segment, struct text head,
                     struct text body)
{
    struct chunk *chunk = queue->filling;
    size_t count = head.length + body.length, most = FRAME_HEADER + count;
    if (!chunk || chunk->body_count == BODIES_PER_CHUNK ||
        chunk->bytes.end + most >= chunk->bytes.capacity || segment->length + most >= segment->size)
        return false;

    if (!queue->can_extend)
        add_frame_header(queue, segment);
    char *to = chunk->bytes.data + chunk->bytes.end;
    put_u32(queue->frame, get_u32(queue->frame) + (uint32_t)count);
    chunk->bytes.end += count;
    segment->length += count;
    queue->can_extend = true;
    memcpy(mempcpy(to, head.data, head.length), body.data, body.length);
    return true;
}

size_t queue_add(struct queue *queue, struct segment *segment, struct text bytes, bool is_pinned)
{
    if (!queue->can_extend && !begin_frame(queue, segment))
        return 0;

    struct chunk *chunk = queue->filling;
    size_t count = min(bytes.length, segment->size - segment->length);
    if (is_pinned) {
        count = min(count, FRAME_MAX_LENGTH - frame_length(queue->frame));
        chunk->bodies[chunk->body_count++] =
            (struct pinned_body){chunk->bytes.end, {bytes.data, count}};
        chunk->weight += count;
        queue->backlog += count;
    } else {
        count = min(count, chunk->bytes.capacity - chunk->bytes.end);
        memcpy(chunk->bytes.data + chunk->bytes.end, bytes.data, count);
        chunk->bytes.end += count;
    }
    put_u32(queue->frame, get_u32(queue->frame) + (uint32_t)count);
    segment->length += count;
    queue->can_extend = !is_pinned && chunk->bytes.end < chunk->bytes.capacity;
    return count;
}

void queue_end_batch(struct queue *queue)
{
    if (queue->frame)
        put_u32(queue->frame, get_u32(queue->frame) & ~FRAME_HAS_MORE);
    queue->frame = NULL;
    queue->can_extend = false;
}

void queue_take(struct queue *queue, struct list *to)
{
    assert(!queue->frame);
    list_append_all(to, &queue->chunks);
    queue->filling = NULL;
}
