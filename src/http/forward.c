/* A standby's side of a relayed API request: see relayed.h. */
#include "relayed.h"

#include <stdio.h>

struct forward {
    struct stream *stream;
    struct buffer request, head; /* what is still to be sent, and the response's head */
    bool has_head;
};

static enum MHD_Result add_parameter(void *head, enum MHD_ValueKind kind, const char *name,
                                     size_t name_length, const char *value, size_t value_length)
{
    if (value) {
        head_add(head, (struct text){name, name_length});
        head_add(head, (struct text){value, value_length});
    }
    return MHD_YES;
}

static void send_request(struct forward *forward)
{
    buffer_consume(&forward->request,
                   stream_write(forward->stream, buffer_text(&forward->request)));
}

/* This request was not run. But a browser sends a POST again if its connection is cut, and the
 * first may have been, which only the active server can say. */
static void refuse(struct exchange *exchange, const char *why)
{
    exchange->relayed.is_in_doubt = exchange->is_post;
    exchange_answer(exchange, MHD_HTTP_SERVICE_UNAVAILABLE, why);
}

static void take_body(struct exchange *exchange, struct text piece)
{
    struct forward *forward = exchange->state;
    const struct service *service = exchange->http->service;

    /* A body can arrive faster than the link takes it, so one is allowed on top of the budget. */
    if (forward->request.memory->buffered >
        service_buffer_budget(service) + 2 * exchange->body_size) {
        refuse(exchange, "out of memory");
        return;
    }
    buffer_add_text(&forward->request, piece);
    exchange->text.failed |= forward->request.failed;
    if (!forward->request.failed)
        send_request(forward);
}

static void copy_text(char to[RELAYED_HEADER_SIZE], struct text text)
{
    snprintf(to, RELAYED_HEADER_SIZE, "%.*s", (int)text.length, text.data ? text.data : "");
}

static void take_head(struct exchange *exchange, struct text texts)
{
    uint64_t status;

    exchange->status =
        number_parse(head_take(&texts), MHD_HTTP_NETWORK_AUTHENTICATION_REQUIRED, &status)
            ? (unsigned)status
            : MHD_HTTP_BAD_GATEWAY;
    copy_text(exchange->relayed.content_type, head_take(&texts));
    copy_text(exchange->relayed.duplicate, head_take(&texts));
    copy_text(exchange->relayed.run, head_take(&texts));
    exchange->content_type = exchange->relayed.content_type;
    exchange->duplicate = exchange->relayed.duplicate[0] ? exchange->relayed.duplicate : NULL;
}

static bool is_waiting(struct exchange *exchange)
{
    const struct forward *forward = exchange->state;
    const struct stream *stream = forward->stream;

    return buffer_length(&stream->input) == 0 && !stream->has_ended && !stream_is_closed(stream) &&
           (buffer_length(&forward->request) == 0 || stream->credit == 0);
}

/* If the stream is cut, nobody here knows what became of the request. So it gets no answer. */
static void produce(struct exchange *exchange)
{
    struct forward *forward = exchange->state;
    struct stream *stream = forward->stream;

    send_request(forward);
    if (!forward->has_head && head_receive(&forward->head, stream)) {
        take_head(exchange, buffer_text(&forward->head));
        forward->has_head = true;
    }
    if (!forward->has_head && stream->has_ended) {
        refuse(exchange, "The active server is handing over, or was started without --http.");
        return;
    }
    if (forward->has_head) {
        buffer_add_text(&exchange->text, buffer_text(&stream->input));
        stream_consume(stream, buffer_length(&stream->input));
    }
    exchange->is_complete = stream->has_ended;
    exchange->text.failed |=
        forward->head.failed || (!stream->has_ended && stream_is_closed(stream));
}

static void close_forward(struct exchange *exchange)
{
    struct forward *forward = exchange->state;

    if (forward->stream)
        stream_free(forward->stream);
    buffer_free(&forward->request);
    buffer_free(&forward->head);
}

void forward_request(struct exchange *exchange, const char *path)
{
    static const struct source source = {produce, close_forward, is_waiting, take_body};
    struct forward *forward = exchange_stream(exchange, &source, sizeof *forward);
    char peer[ADDRESS_TEXT_SIZE];

    if (!forward)
        return;
    forward->request = forward->head = buffer_new(exchange->text.memory);
    exchange_peer(exchange, peer);
    forward->stream = uplink_begin_request(exchange->http->settings.uplink, exchange->role, peer);
    if (!forward->stream) {
        const char *why = service_obstacle_text(exchange->http->service);
        refuse(exchange, why ? why : "out of memory");
        return;
    }

    head_add(&forward->request, text_of(path));
    head_add(&forward->request, text_of(exchange->is_post ? "POST" : "GET"));
    head_add_number(&forward->request, exchange->body_size);
    MHD_get_connection_values_n(exchange->connection, MHD_GET_ARGUMENT_KIND, add_parameter,
                                &forward->request);
    head_finish(&forward->request);
    take_body(exchange, text_of(""));
}
