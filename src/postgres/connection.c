#include "connection.h"

#include "base/log.h"

#include <ctype.h>
#include <fcntl.h>
#include <netdb.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <unistd.h>

enum { TABLE_FORMAT = 1 };

/* schema.sql, which rules.mk turns into C. */
extern const char postgres_schema[];

/* Whether part of a password may have been parsed as this option, which error messages would quote.
 * That happens if it has an @ or a / that is not escaped, or follows the wrong separator. */
static bool is_misread(const PQconninfoOption *option)
{
    const char *value = option->val ? option->val : "";
    if (strcmp(option->keyword, "port") == 0)
        return value[strspn(value, "0123456789,")] != '\0';
    if (strcmp(option->keyword, "host") == 0)
        return *value && strpbrk(value + 1, "@=");
    if (strcmp(option->keyword, "user") == 0)
        return strchr(value, '=');
    return strcmp(option->keyword, "dbname") == 0 && strpbrk(value, "@=");
}

bool connection_check_url(const char *url)
{
    PQconninfoOption *options = PQconninfoParse(url, NULL);
    bool is_sound = options;
    for (const PQconninfoOption *option = options; is_sound && option->keyword; option++)
        is_sound = !is_misread(option);
    PQconninfoFree(options);

    if (!is_sound)
        log_line("the PostgreSQL URL is malformed, or has an unknown parameter. Write it as "
                 "postgresql://USER@HOST:PORT/DATABASE. In a password, write @ as %%40, / as %%2F "
                 "and %% as %%25, or put it in ~/.pgpass");
    return is_sound;
}

void connection_init(struct connection *connection, const char *url, const char *queue)
{
    *connection = (struct connection){.url = url, .queue = queue, .socket = -1};
    pthread_mutex_init(&connection->mutex, NULL);
}

/* False if the connection has been interrupted. */
static bool set_socket(struct connection *connection, int socket)
{
    pthread_mutex_lock(&connection->mutex);
    if (connection->socket >= 0)
        close(connection->socket);
    connection->socket = socket < 0 ? -1 : fcntl(socket, F_DUPFD_CLOEXEC, 0);
    bool is_interrupted = connection->is_interrupted;
    pthread_mutex_unlock(&connection->mutex);
    return !is_interrupted;
}

void connection_interrupt(struct connection *connection)
{
    pthread_mutex_lock(&connection->mutex);
    connection->is_interrupted = true;
    if (connection->socket >= 0)
        shutdown(connection->socket, SHUT_RDWR);
    pthread_mutex_unlock(&connection->mutex);
}

static void disconnect(struct connection *connection)
{
    PQfinish(connection->pg);
    connection->pg = NULL;
    set_socket(connection, -1);
}

void connection_free(struct connection *connection)
{
    disconnect(connection);
    PQclear(connection->result);
    free(connection->rows);
    pthread_mutex_destroy(&connection->mutex);
}

void connection_fail(struct request *request, const char *message)
{
    size_t length = 0;
    for (; *message && length + 1 < sizeof request->error; message++) {
        bool is_blank = *message == ' ' || iscntrl((unsigned char)*message);
        if (!is_blank)
            request->error[length++] = *message;
        else if (length > 0 && request->error[length - 1] != ' ')
            request->error[length++] = ' ';
    }
    request->error[length - (length > 0 && request->error[length - 1] == ' ')] = '\0';
    request->outcome = REQUEST_FAILED;
}

static void on_notice(void *context, const PGresult *notice)
{
    struct connection *connection = context;
    const char *severity = PQresultErrorField(notice, PG_DIAG_SEVERITY_NONLOCALIZED);
    const char *message = PQresultErrorField(notice, PG_DIAG_MESSAGE_PRIMARY);
    if (severity && strcmp(severity, "WARNING") == 0)
        snprintf(connection->warning, sizeof connection->warning, "%s", message ? message : "?");
}

/* After any error the next request connects anew, since another host may now be the primary. */
static PGresult *check(struct connection *connection, struct request *request, PGresult *result)
{
    ExecStatusType status = PQresultStatus(result);
    if ((status == PGRES_TUPLES_OK || status == PGRES_COMMAND_OK) &&
        PQtransactionStatus(connection->pg) == PQTRANS_IDLE)
        return result;

    const char *message = PQresultErrorField(result, PG_DIAG_MESSAGE_PRIMARY);
    connection_fail(request, message ? message : PQerrorMessage(connection->pg));
    PQclear(result);
    disconnect(connection);
    return NULL;
}

static PGconn *connect_to(const char *url)
{
    /* What the URL says overrides what comes before it. A host that has vanished is given up after
     * about five seconds, but one that is only slow is waited for. */
    static const struct {
        const char *keyword, *value, *variable;
    } defaults[] = {
        {"target_session_attrs", "read-write", "PGTARGETSESSIONATTRS"},
        {"connect_timeout", "3", "PGCONNECT_TIMEOUT"},
        {"fallback_application_name", "beanstalkd", NULL},
        {"keepalives_idle", "2", NULL},
        {"keepalives_interval", "1", NULL},
        {"tcp_user_timeout", "5000", NULL},
    };
    enum { COUNT = sizeof defaults / sizeof *defaults };
    const char *keywords[COUNT + 2] = {[COUNT] = "dbname"}, *values[COUNT + 2] = {[COUNT] = url};

    for (size_t i = 0; i < COUNT; i++) {
        keywords[i] = defaults[i].keyword;
        values[i] = defaults[i].variable && getenv(defaults[i].variable) ? NULL : defaults[i].value;
    }
    return PQconnectdbParams(keywords, values, true);
}

bool connection_ensure(struct connection *connection, struct request *request)
{
    if (connection->pg)
        return true;
    connection->pg = connect_to(connection->url);
    if (PQstatus(connection->pg) != CONNECTION_OK ||
        !set_socket(connection, PQsocket(connection->pg))) {
        connection_fail(request, connection->pg ? PQerrorMessage(connection->pg) : "out of memory");
        disconnect(connection);
        return false;
    }
    PQsetNoticeReceiver(connection->pg, on_notice, connection);

    PGresult *result = check(connection, request, PQexec(connection->pg, postgres_schema));
    if (!result)
        return false;
    bool is_known =
        PQntuples(result) == 1 && strtol(PQgetvalue(result, 0, 0), NULL, 10) == TABLE_FORMAT;
    /* A pooler makes up the process id that it gives its clients. */
    connection->is_direct =
        is_known && strtol(PQgetvalue(result, 0, 1), NULL, 10) == PQbackendPID(connection->pg);
    connection->has_prepared = false;
    PQclear(result);
    if (!is_known) {
        request->outcome = REQUEST_TOO_NEW;
        disconnect(connection);
    }
    return is_known;
}

PGresult *connection_run(struct connection *connection, struct request *request, const char *sql,
                         const struct parameters *parameters)
{
    connection->warning[0] = '\0';
    return check(connection, request,
                 PQexecParams(connection->pg, sql, parameters->count, NULL, parameters->values,
                              parameters->lengths, parameters->formats, 1));
}

PGresult *connection_run_prepared(struct connection *connection, struct request *request,
                                  const char *sql, const struct parameters *parameters)
{
    static const char name[] = "beanstalkd";
    if (!connection->is_direct)
        return connection_run(connection, request, sql, parameters);

    if (!connection->has_prepared) {
        PGresult *result =
            check(connection, request, PQprepare(connection->pg, name, sql, 0, NULL));
        if (!result)
            return NULL;
        PQclear(result);
        connection->has_prepared = true;
    }
    connection->warning[0] = '\0';
    return check(connection, request,
                 PQexecPrepared(connection->pg, name, parameters->count, parameters->values,
                                parameters->lengths, parameters->formats, 1));
}

void connection_local_host(const struct connection *connection, char host[CLUSTER_ADDRESS_SIZE])
{
    struct sockaddr_storage address = {0};
    socklen_t size = sizeof address;
    if (getsockname(PQsocket(connection->pg), (struct sockaddr *)&address, &size) != 0 ||
        address.ss_family == AF_UNIX ||
        getnameinfo((struct sockaddr *)&address, size, host, CLUSTER_ADDRESS_SIZE, NULL, 0,
                    NI_NUMERICHOST) != 0)
        snprintf(host, CLUSTER_ADDRESS_SIZE, "127.0.0.1");
}
