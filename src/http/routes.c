/* Every request passes the checks here, in one order, before its route is served. */
#include "routes.h"

#include "assets.h"
#include "guard.h"
#include "preconditions.h"
#include "relayed.h"

/* The longest body of a command other than a job: policies, a note, or text to search for. */
enum { LONGEST_TEXT = 1024 * 1024 };

enum audience {
    FOR_PROBES,    /* anyone */
    FOR_SCRAPERS,  /* observers, who need no token if there are none */
    FOR_BROWSERS,  /* anyone: the page holds no data, and has to show the sign-in */
    FOR_OPERATORS, /* observers; nobody, if the address is on a network and there are no tokens */
};

struct route {
    const char *path;
    void (*serve)(struct exchange *exchange);
    enum audience audience;
    bool takes_post;
};

static const struct route routes[] = {
    {"/healthz", serve_health, FOR_PROBES, false},
    {"/readyz", serve_readiness, FOR_PROBES, false},
    {"/metrics", serve_metrics, FOR_SCRAPERS, false},
    {"/api/overview", serve_overview, FOR_OPERATORS, false},
    {"/api/tubes", serve_tubes, FOR_OPERATORS, false},
    {"/api/policy", serve_policy, FOR_OPERATORS, false},
    {"/api/history", serve_history, FOR_OPERATORS, false},
    {"/api/jobs", serve_jobs, FOR_OPERATORS, false},
    {"/api/job-ids", serve_job_ids, FOR_OPERATORS, false},
    {"/api/failures", serve_failures, FOR_OPERATORS, false},
    {"/api/receipt", serve_receipt, FOR_OPERATORS, true},
    {"/api/batch", serve_batch, FOR_OPERATORS, true},
    {"/api/command", serve_command, FOR_OPERATORS, true},
};

static const struct route *find_route(struct text path)
{
    static const struct route files = {.audience = FOR_BROWSERS};

    for (size_t i = 0; i < sizeof routes / sizeof *routes; i++) {
        if (text_equals(text_of(routes[i].path), path))
            return &routes[i];
    }
    return &files;
}

static void serve_file(struct exchange *exchange, const char *path)
{
    if (strcmp(path, "/") == 0)
        path = "/index.html";
    for (const struct asset *asset = assets; asset->path; asset++) {
        if (strcmp(asset->path, path) == 0) {
            exchange->content_type = asset->content_type;
            buffer_add(&exchange->text, asset->bytes, asset->size);
            return;
        }
    }
    exchange_answer(exchange, MHD_HTTP_NOT_FOUND, "There is nothing at this address.");
}

static bool check_origin(struct exchange *exchange, const struct route *route)
{
    /* Load balancers check health under any name, and a page that uses DNS rebinding has no token.
     */
    bool takes_any_host = (route->audience == FOR_PROBES && !exchange->http->is_loopback) ||
                          (guard_has_token(exchange) && exchange->role != ROLE_NONE);
    bool follows_link = route->audience != FOR_OPERATORS && guard_is_navigation(exchange);

    if (!takes_any_host && !guard_knows_host(exchange))
        return exchange_refuse(
            exchange, MHD_HTTP_FORBIDDEN,
            "The Host header names another server. If that name is this server's, "
            "start it with --http-host NAME.");
    if (guard_is_cross_site(exchange) && !follows_link)
        return exchange_refuse(exchange, MHD_HTTP_FORBIDDEN,
                               "Requests from other sites are refused.");
    return true;
}

static bool check_role(struct exchange *exchange, const struct route *route)
{
    if (route->audience == FOR_OPERATORS && http_is_locked(exchange->http))
        return exchange_refuse(
            exchange, MHD_HTTP_FORBIDDEN,
            "Only /metrics, /healthz and /readyz are served, because this address is "
            "open to the network and nobody can sign in. Start the server with "
            "--token-file FILE, or give --http a loopback address.");
    if ((route->audience == FOR_OPERATORS || route->audience == FOR_SCRAPERS) &&
        exchange->role == ROLE_NONE)
        return exchange_refuse(exchange, MHD_HTTP_UNAUTHORIZED,
                               "This needs a valid token, as 'Authorization: Bearer TOKEN'.");
    return true;
}

static bool check_method(struct exchange *exchange, const struct route *route, const char *method)
{
    exchange->is_post = route->takes_post && strcmp(method, "POST") == 0;
    exchange->allowed_methods = route->takes_post ? "GET, HEAD, POST" : "GET, HEAD";
    if (!exchange->is_post && strcmp(method, "GET") != 0 && strcmp(method, "HEAD") != 0)
        return exchange_refuse(exchange, MHD_HTTP_METHOD_NOT_ALLOWED,
                               "This method is not allowed here.");
    return true;
}

static bool check_size(struct exchange *exchange, const struct route *route)
{
    const char *length = exchange_header(exchange, "Content-Length");
    struct text line = exchange_parameter(exchange, "line");
    uint64_t max_job_size = exchange->http->service->max_job_size;
    uint64_t limit = 0;
    const char *why = "This request takes no body.";

    if (exchange->is_post && route->serve == serve_batch) {
        limit = BATCH_MAX_SIZE;
        why = "The batch is too long.";
    } else if (exchange->is_post && text_starts_with(line, text_of("put "))) {
        limit = max_job_size;
        why = "The body is bigger than a job may be (-z).";
    } else if (exchange->is_post) {
        limit = max_job_size + LONGEST_TEXT;
        why = "The body is bigger than any command takes.";
    }
    if (exchange_header(exchange, "Transfer-Encoding"))
        return exchange_refuse(exchange, MHD_HTTP_LENGTH_REQUIRED,
                               "A body needs a Content-Length.");
    if (length && !number_parse(text_of(length), limit, &exchange->body_size))
        return exchange_refuse(exchange, HTTP_CONTENT_TOO_LARGE, why);
    return true;
}

/* A POST is served at once, to be ready for its body, and so that nothing comes between its
 * preconditions and its command. A GET waits for a time slice, since many may arrive together. */
static void serve(struct exchange *exchange, const struct route *route)
{
    if (route->audience == FOR_OPERATORS && !preconditions_hold(exchange))
        return;
    if (exchange->is_post)
        route->serve(exchange);
    else
        exchange->serve = route->serve;
}

bool routes_begin(struct exchange *exchange, const char *method, const char *path)
{
    const struct route *route = find_route(text_of(path));

    exchange->role = guard_role(exchange);
    if (!check_origin(exchange, route) || !check_role(exchange, route) ||
        !check_method(exchange, route, method) || !check_size(exchange, route))
        return false;
    if (!route->serve)
        serve_file(exchange, path);
    else if (route->audience == FOR_OPERATORS && exchange->http->settings.uplink)
        forward_request(exchange, path);
    else
        serve(exchange, route);
    return true;
}

void routes_begin_remote(struct exchange *exchange, struct text path)
{
    const struct route *route = find_route(path);

    if (route->audience != FOR_OPERATORS || exchange->role == ROLE_NONE)
        exchange_answer(exchange, MHD_HTTP_NOT_FOUND, "The active server does not serve this.");
    else
        serve(exchange, route);
}
