/* Asks for a page of each of several queues at once, and joins the replies. */
#include "queues.h"

#include "../util/ids.h"
#include "request.h"
#include "yaml.h"

#include <inttypes.h>

void queues_add(struct queues *queues, const char *tube, enum state state, uint64_t jobs)
{
    queues->items = array_grow(queues->items, queues->count, sizeof *queues->items);
    queues->items[queues->count++] = (struct queue){tube, state, jobs, 0};
}

static void ask(struct client *client, const struct queue *queue, uint64_t count, const char *match)
{
    const char *state = state_names[queue->state];

    if (!match) {
        client_queue(client, "list-jobs %s %s %" PRIu64 " %" PRIu64, queue->tube, state, count,
                     queue->cursor);
        return;
    }
    client_queue(client, "find-jobs %s %s %" PRIu64 " %" PRIu64 " %zu", queue->tube, state, count,
                 queue->cursor, strlen(match));
    client_queue_data(client, text_of(match));
}

static void read_page(struct client *client, struct queue *queue, struct buffer *page)
{
    struct reply reply;

    /* A tube ends with its last job, and then the body is empty. */
    request_found(client, &reply, "OK");
    queue->cursor = yaml_number(reply.body, "next");
    for (struct text item; queue->jobs > 0 && yaml_take_item(&reply.body, &item); queue->jobs--) {
        buffer_add_string(page, "\n- ");
        buffer_add_text(page, item);
    }
    if (queue->cursor == 0)
        queue->jobs = 0;
}

bool queues_next_page(struct queues *queues, struct client *client, struct buffer *page)
{
    while (queues->first < queues->count && queues->items[queues->first].jobs == 0)
        queues->first++;

    size_t end = queues->first;
    for (uint64_t room = PAGE_SIZE_MAX; room > 0 && end < queues->count; end++) {
        uint64_t count = min(queues->items[end].jobs, room);
        if (count > 0)
            ask(client, &queues->items[end], count, queues->match);
        room -= count;
    }
    buffer_consume(page, buffer_length(page));
    for (size_t i = queues->first; i < end; i++) {
        if (queues->items[i].jobs > 0)
            read_page(client, &queues->items[i], page);
    }
    if (page->failed)
        out_of_memory();
    return end > queues->first;
}
