/* Parses the token file (lines of ROLE TOKEN, and comments), and checks tokens in constant time. */
#pragma once

#include "net/access.h"

enum { TOKEN_MIN_LENGTH = 16, TOKEN_MAX_LENGTH = 256, TOKENS_MAX = 1000 };

struct tokens;

/* NULL on failure. The cause is logged with its line's number, but never with its text. */
struct tokens *tokens_read(const char *path);
/* `tokens` may be NULL. */
void tokens_free(struct tokens *tokens);

struct grant tokens_check(const struct tokens *tokens, struct text token);
enum role tokens_role_of_id(const struct tokens *tokens, uint64_t id);

/* ROLE_NONE unless the word is observer, client or admin, in either case. */
enum role tokens_parse_role(struct text word);
