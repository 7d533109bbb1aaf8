/* What is served where, and to whom. */
#pragma once

#include "exchange.h"

/* A batch's body is this many ids at most, each with a space after it. */
enum { BATCH_MAX_IDS = 1000, BATCH_MAX_SIZE = BATCH_MAX_IDS * (NUMBER_MAX_LENGTH + 1) };

/* Takes a request whose headers have arrived, and sets up its response. False if that is a
 * refusal, for which the body need not be read. */
bool routes_begin(struct exchange *exchange, const char *method, const char *path);

/* The same for a request that a standby has checked, and passed on. */
void routes_begin_remote(struct exchange *exchange, struct text path);

/* Each sets up the response to one route. */
void serve_health(struct exchange *exchange);
void serve_readiness(struct exchange *exchange);
void serve_metrics(struct exchange *exchange);
void serve_overview(struct exchange *exchange);
void serve_tubes(struct exchange *exchange);
void serve_policy(struct exchange *exchange);
void serve_history(struct exchange *exchange);
void serve_jobs(struct exchange *exchange);
void serve_job_ids(struct exchange *exchange);
void serve_failures(struct exchange *exchange);
void serve_receipt(struct exchange *exchange);
void serve_batch(struct exchange *exchange);
void serve_command(struct exchange *exchange);
