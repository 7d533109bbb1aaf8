/* Turns each request into a call of a function in schema.sql, and its result into the answer. */
#include "connection.h"

#include <assert.h>
#include <ctype.h>
#include <stdlib.h>

#define LOG_ROW "ROW($1,$2,$3,$4,$5,$6,$7,$8,$9,$10,$11,$12,$13,$14)::beanstalkd.log"

static void add_bytes(struct parameters *parameters, struct text bytes)
{
    assert(parameters->count < MAX_PARAMETERS);
    parameters->values[parameters->count] = bytes.data;
    parameters->lengths[parameters->count] = (int)bytes.length;
    parameters->formats[parameters->count++] = 1;
}

static void add_number(struct parameters *parameters, uint64_t number)
{
    uint64_t *place = &parameters->numbers[parameters->count];
    *place = __builtin_bswap64(htole64(number));
    add_bytes(parameters, (struct text){(const char *)place, sizeof *place});
}

/* Reads a result's row from left to right. A NULL reads as 0 or as empty. */
struct fields {
    const PGresult *result;
    int row, column;
};

static struct text take_bytes(struct fields *fields)
{
    int column = fields->column++;
    return (struct text){PQgetvalue(fields->result, fields->row, column),
                         (size_t)PQgetlength(fields->result, fields->row, column)};
}

static uint64_t take_number(struct fields *fields)
{
    struct text bytes = take_bytes(fields);
    uint64_t number = 0;
    if (bytes.length == sizeof number)
        memcpy(&number, bytes.data, sizeof number);
    return le64toh(__builtin_bswap64(number));
}

static void take_string(struct fields *fields, char *to, size_t size)
{
    struct text bytes = take_bytes(fields);
    size_t length = min(bytes.length, size - 1);
    for (size_t i = 0; i < length; i++)
        to[i] = iscntrl((unsigned char)bytes.data[i]) ? '?' : bytes.data[i];
    to[length] = '\0';
}

static void serve_read(struct connection *connection, struct request *request,
                       struct parameters *parameters)
{
    enum { PART_HEAD, PART_TIP };
    struct read_request *read = &request->read;

    add_number(parameters, read->from);
    add_number(parameters, read->bytes);
    PGresult *result = connection->result =
        connection_run(connection, request, "SELECT * FROM beanstalkd.read($1,$2,$3)", parameters);
    if (!result)
        return;
    read->rows = connection->rows = calloc((size_t)PQntuples(result) + 1, sizeof(struct row));
    if (!read->rows) {
        connection_fail(request, "out of memory");
        return;
    }

    for (int i = 0; i < PQntuples(result); i++) {
        struct fields fields = {result, i, 0};
        uint64_t part = take_number(&fields), size = take_number(&fields);
        struct row *row = part == PART_HEAD  ? &read->head
                          : part == PART_TIP ? &read->tip
                                             : &connection->rows[read->row_count++];
        for (int n = 0; n < ROW_NUMBER_COUNT; n++)
            row->numbers[n] = take_number(&fields);
        row->data = part > PART_TIP ? take_bytes(&fields) : (struct text){NULL, size};
    }
}

static void serve_write(struct connection *connection, struct request *request,
                        struct parameters *parameters)
{
    const struct write_request *write = &request->write;
    PGresult *result;

    for (int n = 0; n < ROW_NUMBER_COUNT; n++)
        add_number(parameters, write->row.numbers[n]);
    add_bytes(parameters, write->row.data);
    add_number(parameters, write->previous_position);
    if (request->kind == REQUEST_TAKE) {
        add_number(parameters, write->head);
        result = connection_run(connection, request,
                                "CALL beanstalkd.take(" LOG_ROW ",$15,$16,NULL)", parameters);
    } else {
        result = connection_run_prepared(connection, request,
                                         "SELECT beanstalkd.append(" LOG_ROW ",$15)", parameters);
    }
    if (!result)
        return;
    if (connection->warning[0]) /* the wait for a synchronous standby may have been cancelled */
        connection_fail(request, connection->warning);
    else if (PQntuples(result) != 1 || *PQgetvalue(result, 0, 0) != 1)
        request->outcome = REQUEST_REFUSED;
    PQclear(result);
}

static void take_member(struct fields *fields, struct member *member)
{
    struct cluster_server *server = &member->server;

    *member = (struct member){.id = take_number(fields)};
    take_string(fields, server->address, sizeof server->address);
    take_string(fields, server->version, sizeof server->version);
    struct text role = take_bytes(fields);
    if (text_equals(role, text_of(cluster_role_name(CLUSTER_ACTIVE))))
        server->role = CLUSTER_ACTIVE;
    if (text_equals(role, text_of(cluster_role_name(CLUSTER_STANDBY))))
        server->role = CLUSTER_STANDBY;
    member->position = take_number(fields);
    server->lag = take_number(fields);
    server->silence = take_number(fields);
}

static void serve_report(struct connection *connection, struct request *request,
                         struct parameters *parameters)
{
    struct report_request *report = &request->report;
    const struct member *self = &report->self;

    add_number(parameters, self->id);
    add_bytes(parameters, text_of(self->server.address));
    add_bytes(parameters, text_of(self->server.version));
    add_bytes(parameters, text_of(cluster_role_name(self->server.role)));
    add_number(parameters, self->position);
    add_number(parameters, self->server.lag);
    add_bytes(parameters, (struct text){(const char *)report->key, sizeof report->key});
    add_number(parameters, CLUSTER_MAX_SERVERS);

    report->asked_at = clock_now();
    PGresult *result =
        connection_run(connection, request,
                       "SELECT * FROM beanstalkd.report("
                       "ROW($1,$2,$3,$4,$5,$6,$7,clock_timestamp())::beanstalkd.servers,$8,$9)",
                       parameters);
    report->answered_at = clock_now();
    if (!result)
        return;

    if (PQntuples(result) == 0 || PQgetlength(result, 0, 0) != CLUSTER_KEY_SIZE) {
        connection_fail(request, "the queue's key in beanstalkd.queues is not 32 bytes");
    } else {
        memcpy(report->key, PQgetvalue(result, 0, 0), sizeof report->key);
        report->clock = take_number(&(struct fields){result, 0, 1});
        connection_local_host(connection, report->local_host);
        report->member_count = 0;
        for (int i = 0; i < PQntuples(result) && i < CLUSTER_MAX_SERVERS; i++) {
            if (!PQgetisnull(result, i, 2))
                take_member(&(struct fields){result, i, 2},
                            &report->members[report->member_count++]);
        }
    }
    PQclear(result);
}

static void serve_sweep(struct connection *connection, struct request *request,
                        struct parameters *parameters)
{
    add_number(parameters, request->sweep.before);
    PQclear(connection_run(connection, request, "SELECT beanstalkd.sweep($1,$2)", parameters));
    /* Autovacuum comes once a minute at best, in which a busy queue writes gigabytes. */
    if (request->outcome == REQUEST_DONE && request->sweep.vacuums)
        PQclear(connection_run(connection, request, "VACUUM (SKIP_LOCKED) beanstalkd.log",
                               &(struct parameters){0}));
}

void connection_serve(struct connection *connection, struct request *request)
{
    static void (*const servers[])(struct connection *, struct request *, struct parameters *) = {
        [REQUEST_READ] = serve_read,   [REQUEST_APPEND] = serve_write,
        [REQUEST_TAKE] = serve_write,  [REQUEST_REPORT] = serve_report,
        [REQUEST_SWEEP] = serve_sweep,
    };
    PQclear(connection->result);
    free(connection->rows);
    connection->result = NULL;
    connection->rows = NULL;

    request->outcome = REQUEST_DONE;
    if (!connection_ensure(connection, request))
        return;
    struct parameters parameters = {0};
    add_bytes(&parameters, text_of(connection->queue));
    servers[request->kind](connection, request, &parameters);
}
