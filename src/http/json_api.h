/* What the dashboard's routes share: reading their parameters, and answering in JSON. */
#pragma once

#include "exchange.h"

#include <jansson.h>

/* The content type of a response with a JSON value on each line. */
#define API_LINES "application/x-ndjson"

/* Adds `value` to the response as one line, and frees it. NULL means that memory ran out. */
void api_add_line(struct exchange *exchange, json_t *value);
/* As exchange_stream, for a response of many such lines. */
void *api_stream(struct exchange *exchange, const struct source *source, size_t state_size);

/* Ids are sent as strings, since JavaScript rounds numbers above 2^53. */
json_t *api_id(uint64_t id);
/* Whole ones, and 0 if `to` is not after `from`. */
json_t *api_seconds(nanos from, nanos to);
/* The first `limit` bytes at most, as an array of numbers: a JSON string cannot hold all bytes. */
json_t *api_bytes(struct text text, size_t limit);

/* These leave `value` as it is if the parameter is absent. If it is malformed they refuse the
 * request, and return false. */
bool api_read_number(struct exchange *exchange, const char *name, uint64_t *value);
bool api_read_name(struct exchange *exchange, const char *name, struct text *value);
bool api_read_state(struct exchange *exchange, const char *name, enum job_state *value);
