#include "exchange.h"

#include "receipts.h"
#include "relayed.h"

#include <stdlib.h>

#define CONTENT_TEXT "text/plain; charset=utf-8"

/* How much of a response is made ahead of what the client has taken. */
enum { READ_AHEAD = 48 * 1024 };

static const char *const security_headers[][2] = {
    {"Content-Security-Policy",
     "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; "
     "connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'; "
     "require-trusted-types-for 'script'"},
    {"X-Content-Type-Options", "nosniff"},
    {"Cross-Origin-Resource-Policy", "same-origin"},
    {"Referrer-Policy", "same-origin"},
    {"Cache-Control", "no-store"},
};

struct exchange *exchange_new(struct http *http, struct MHD_Connection *connection,
                              struct deadline *deadline)
{
    struct exchange *exchange = malloc(sizeof *exchange);
    if (!exchange)
        return NULL;
    *exchange = (struct exchange){
        .http = http,
        .connection = connection,
        .deadline = deadline,
        .status = MHD_HTTP_OK,
        .content_type = CONTENT_TEXT,
        .text = buffer_new(http->service->engine->memory),
        .is_complete = true,
    };
    list_init(&exchange->link);
    if (deadline)
        deadline_restart(deadline);
    return exchange;
}

static void close_source(struct exchange *exchange)
{
    if (exchange->source && exchange->source->close)
        exchange->source->close(exchange);
    free(exchange->state);
    exchange->source = NULL;
    exchange->state = NULL;
    exchange->is_complete = true;
}

void exchange_free(struct exchange *exchange)
{
    receipt_close(exchange);
    close_source(exchange);
    list_remove(&exchange->link);
    if (exchange->deadline)
        deadline_restart(exchange->deadline); /* for the next request */
    buffer_free(&exchange->text);
    free(exchange);
}

const char *exchange_header(const struct exchange *exchange, const char *name)
{
    return MHD_lookup_connection_value(exchange->connection, MHD_HEADER_KIND, name);
}

struct text exchange_parameter(const struct exchange *exchange, const char *name)
{
    struct text value = {0}, rest = exchange->remote.parameters;

    if (exchange->connection)
        MHD_lookup_connection_value_n(exchange->connection, MHD_GET_ARGUMENT_KIND, name,
                                      strlen(name), &value.data, &value.length);
    for (struct text key; !value.data && (key = head_take(&rest)).data;) {
        struct text next = head_take(&rest);
        if (text_equals(key, text_of(name)))
            value = next;
    }
    return value;
}

void exchange_peer(const struct exchange *exchange, char address[ADDRESS_TEXT_SIZE])
{
    if (exchange->connection)
        address_write(
            MHD_get_connection_info(exchange->connection, MHD_CONNECTION_INFO_CLIENT_ADDRESS)
                ->client_addr,
            address);
    else
        memcpy(address, exchange->remote.peer, ADDRESS_TEXT_SIZE);
}

void exchange_answer(struct exchange *exchange, unsigned status, const char *line)
{
    close_source(exchange);
    exchange->status = status;
    exchange->content_type = CONTENT_TEXT;
    buffer_printf(&exchange->text, "%s\n", line);
}

bool exchange_refuse(struct exchange *exchange, unsigned status, const char *why)
{
    exchange_answer(exchange, status, why);
    return false;
}

void *exchange_stream(struct exchange *exchange, const struct source *source, size_t state_size)
{
    exchange->state = calloc(1, state_size);
    if (exchange->state) {
        exchange->source = source;
        exchange->is_complete = false;
    } else {
        exchange->text.failed = true;
    }
    return exchange->state;
}

static bool is_overdue(const struct exchange *exchange)
{
    return exchange->deadline && exchange->deadline->has_passed;
}

bool exchange_is_waiting(struct exchange *exchange)
{
    const struct source *source = exchange->source;
    return !is_overdue(exchange) && source && source->is_waiting && source->is_waiting(exchange);
}

void exchange_resume(struct exchange *exchange)
{
    list_remove(&exchange->link);
    if (exchange->connection) {
        deadline_restart(exchange->deadline);
        MHD_resume_connection(exchange->connection);
    }
}

static bool has_time(const struct exchange *exchange)
{
    return clock_now() < exchange->http->slice_ends;
}

bool exchange_produce(struct exchange *exchange)
{
    struct buffer *text = &exchange->text;

    if (exchange->serve) {
        if (!has_time(exchange))
            return false;
        exchange->serve(exchange);
        exchange->serve = NULL;
    }
    text->failed |= is_overdue(exchange);
    while (!exchange->is_complete && !text->failed && buffer_length(text) < READ_AHEAD &&
           !exchange_is_waiting(exchange) && has_time(exchange))
        exchange->source->produce(exchange);
    if (exchange->is_complete)
        close_source(exchange);
    return exchange->is_complete || text->failed || buffer_length(text) > 0;
}

bool exchange_produce_or_park(struct exchange *exchange)
{
    if (!list_is_empty(&exchange->link))
        return false;
    if (exchange_produce(exchange))
        return true;
    list_append(&exchange->http->parked, &exchange->link);
    if (exchange->connection) {
        deadline_pause(exchange->deadline);
        MHD_suspend_connection(exchange->connection);
    }
    return false;
}

static ssize_t read_body(void *context, uint64_t position, char *to, size_t room)
{
    struct exchange *exchange = context;

    if (!exchange_produce_or_park(exchange))
        return 0;
    if (exchange->text.failed)
        return MHD_CONTENT_READER_END_WITH_ERROR;

    struct text text = buffer_text(&exchange->text);
    size_t length = min(text.length, room);
    memcpy(to, text.data, length);
    buffer_consume(&exchange->text, length);
    deadline_extend(exchange->deadline, length);
    return length > 0 ? (ssize_t)length : MHD_CONTENT_READER_END_OF_STREAM;
}

static bool add_headers(const struct exchange *exchange, struct MHD_Response *response)
{
    bool added = MHD_add_response_header(response, "Content-Type", exchange->content_type);
    for (size_t i = 0; i < sizeof security_headers / sizeof *security_headers; i++)
        added &= MHD_add_response_header(response, security_headers[i][0], security_headers[i][1]);
    /* By this the dashboard tells the server's answers from a proxy's. */
    if (!exchange->relayed.is_in_doubt)
        added &= MHD_add_response_header(
            response, "Beanstalkd-Run",
            exchange->relayed.run[0] ? exchange->relayed.run : exchange->http->service->facts.id);
    if (exchange->status == MHD_HTTP_UNAUTHORIZED)
        added &= MHD_add_response_header(response, "WWW-Authenticate", "Bearer");
    if (exchange->status == MHD_HTTP_METHOD_NOT_ALLOWED)
        added &= MHD_add_response_header(response, "Allow", exchange->allowed_methods);
    if (exchange->duplicate)
        added &= MHD_add_response_header(response, "Beanstalkd-Duplicate", exchange->duplicate);
    return added;
}

enum MHD_Result exchange_respond(struct exchange *exchange)
{
    bool can_begin = exchange_produce_or_park(exchange);

    receipt_update(exchange);
    if (!can_begin)
        return MHD_YES;
    if (exchange->text.failed)
        return MHD_NO;

    uint64_t size = exchange->is_complete ? buffer_length(&exchange->text) : MHD_SIZE_UNKNOWN;
    struct MHD_Response *response =
        MHD_create_response_from_callback(size, READ_AHEAD, read_body, exchange, NULL);
    if (!response)
        return MHD_NO;
    bool is_queued = add_headers(exchange, response) &&
                     MHD_queue_response(exchange->connection, exchange->status, response);
    MHD_destroy_response(response);
    return is_queued ? MHD_YES : MHD_NO;
}
