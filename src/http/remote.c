/* The active server's side of a relayed API request: see relayed.h. Its exchange has no
 * connection, so this file does for it what libmicrohttpd would. */
#include "receipts.h"
#include "relayed.h"
#include "routes.h"

#include <stdlib.h>

struct remote_request {
    struct list link; /* in the HTTP server's `remote_requests` */
    struct stream *stream;
    struct exchange *exchange;
    struct buffer head;
    uint64_t body_left;
    enum { READING_HEAD, READING_BODY, AWAITING_RESPONSE, RESPONDING } stage;
};

static void free_request(struct remote_request *request)
{
    list_remove(&request->link);
    exchange_free(request->exchange);
    stream_free(request->stream);
    buffer_free(&request->head);
    free(request);
}

void http_take_request(void *server, struct stream *stream)
{
    struct http *http = server;
    struct remote_request *request = malloc(sizeof *request);
    struct exchange *exchange = request ? exchange_new(http, NULL, NULL) : NULL;

    if (!exchange) {
        free(request);
        stream_free(stream);
        return;
    }
    *request = (struct remote_request){
        .stream = stream, .exchange = exchange, .head = buffer_new(exchange->text.memory)};
    exchange->role = stream->role;
    exchange->remote.peer = stream->peer;
    list_append(&http->remote_requests, &request->link);
}

static void begin(struct remote_request *request)
{
    struct exchange *exchange = request->exchange;
    struct text texts = buffer_text(&request->head), path = head_take(&texts);

    exchange->is_post = text_equals(head_take(&texts), text_of("POST"));
    exchange->text.failed |= !number_parse(head_take(&texts), UINT64_MAX, &exchange->body_size);
    exchange->remote.parameters = texts;
    request->body_left = exchange->body_size;
    request->stage = READING_BODY;
    if (!exchange->text.failed)
        routes_begin_remote(exchange, path);
}

static void read_body(struct remote_request *request)
{
    struct exchange *exchange = request->exchange;
    struct text piece = buffer_text(&request->stream->input);

    exchange->text.failed |= piece.length > request->body_left;
    if (exchange->text.failed)
        return;
    if (piece.length > 0 && exchange->source && exchange->source->take)
        exchange->source->take(exchange, piece);
    request->body_left -= piece.length;
    stream_consume(request->stream, piece.length);
    if (request->body_left == 0)
        request->stage = AWAITING_RESPONSE;
}

static void add_head(struct exchange *exchange)
{
    struct buffer head = buffer_new(exchange->text.memory);

    head_add_number(&head, exchange->status);
    head_add(&head, text_of(exchange->content_type));
    head_add(&head, text_of(exchange->duplicate ? exchange->duplicate : ""));
    head_add(&head, text_of(exchange->http->service->facts.id));
    head_finish(&head);
    buffer_insert(&exchange->text, 0, buffer_text(&head));
    exchange->text.failed |= head.failed;
    buffer_free(&head);
}

/* False once all of the response has been written. */
static bool respond(struct remote_request *request)
{
    struct exchange *exchange = request->exchange;
    bool has_text = exchange_produce_or_park(exchange);

    if (request->stage == AWAITING_RESPONSE) {
        receipt_update(exchange);
        if (!has_text)
            return true;
        add_head(exchange);
        request->stage = RESPONDING;
    }
    if (exchange->text.failed)
        return false;
    buffer_consume(&exchange->text, stream_write(request->stream, buffer_text(&exchange->text)));
    if (!exchange->is_complete || buffer_length(&exchange->text) > 0)
        return true;
    stream_end(request->stream);
    return false;
}

/* False once it is over. */
static bool advance(struct remote_request *request)
{
    if (stream_is_closed(request->stream))
        return false;
    if (request->stage == READING_HEAD && head_receive(&request->head, request->stream))
        begin(request);
    if (request->stage == READING_BODY)
        read_body(request);
    if (request->head.failed || request->exchange->text.failed)
        return false;
    return request->stage < AWAITING_RESPONSE || respond(request);
}

void remote_requests_run(struct http *http)
{
    for (struct list *link = http->remote_requests.next; link != &http->remote_requests;) {
        struct remote_request *request = container_of(link, struct remote_request, link);
        link = link->next;
        if (!advance(request))
            free_request(request);
    }
}

bool remote_requests_are_due(struct http *http)
{
    list_for_each (link, &http->remote_requests) {
        struct remote_request *request = container_of(link, struct remote_request, link);
        if (request->stage >= AWAITING_RESPONSE && request->stream->credit > 0 &&
            !exchange_is_waiting(request->exchange))
            return true;
    }
    return false;
}

void remote_requests_close(struct http *http)
{
    for (struct list *link; (link = list_pop(&http->remote_requests));)
        free_request(container_of(link, struct remote_request, link));
}
