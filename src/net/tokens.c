#include "tokens.h"

#include "base/log.h"
#include "net/text_file.h"

#include <stdlib.h>
#include <strings.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

/* Padded with zeros, so that all comparisons cover the same bytes. */
struct secret {
    uint64_t words[TOKEN_MAX_LENGTH / sizeof(uint64_t)];
    size_t length;
};

struct tokens {
    int count;
    struct grant grants[TOKENS_MAX];
    struct secret secrets[TOKENS_MAX];
};

static struct secret secret_of(struct text token)
{
    struct secret secret = {.length = token.length};
    memcpy(secret.words, token.data, token.length);
    return secret;
}

static bool secret_equals(const struct secret *a, const struct secret *b)
{
    /* Volatile, so that no compiler stops at the first difference. */
    const volatile uint64_t *words = a->words;
    uint64_t difference = a->length ^ b->length;
    for (size_t i = 0; i < sizeof a->words / sizeof *a->words; i++)
        difference |= words[i] ^ b->words[i];
    return difference == 0;
}

struct grant tokens_check(const struct tokens *tokens, struct text token)
{
    struct grant grant = {ROLE_NONE, 0};
    if (token.length > TOKEN_MAX_LENGTH)
        return grant;

    struct secret offered = secret_of(token);
    for (int i = 0; i < tokens->count; i++) {
        if (secret_equals(&tokens->secrets[i], &offered))
            grant = tokens->grants[i];
    }
    return grant;
}

enum role tokens_role_of_id(const struct tokens *tokens, uint64_t id)
{
    for (int i = 0; i < tokens->count; i++) {
        if (tokens->grants[i].token_id == id)
            return tokens->grants[i].role;
    }
    return ROLE_NONE;
}

enum role tokens_parse_role(struct text word)
{
    for (enum role role = ROLE_OBSERVER; role <= ROLE_ADMIN; role++) {
        const char *name = role_name(role);
        if (word.length == strlen(name) && strncasecmp(word.data, name, word.length) == 0)
            return role;
    }
    return ROLE_NONE;
}

/* Takes bytes off the front for as long as they are, or are not, among `set`. */
static struct text take_while(struct text *text, bool is_among, const char *set)
{
    struct text taken = {text->data, 0};
    while (taken.length < text->length && (strchr(set, taken.data[taken.length]) != 0) == is_among)
        taken.length++;
    *text = text_after(*text, taken.length);
    return taken;
}

static struct text take_line(struct text *text)
{
    struct text line = take_while(text, false, "\r\n");
    if (text->length > 0)
        *text = text_after(*text, text_starts_with(*text, text_of("\r\n")) ? 2 : 1);
    return line;
}

/* Empty at the end of the line, and at a comment. */
static struct text take_word(struct text *line)
{
    take_while(line, true, " \t");
    if (text_starts_with(*line, text_of("#")))
        line->length = 0;
    return take_while(line, false, " \t");
}

static const char *check_token(struct text token)
{
    for (size_t i = 0; i < token.length; i++) {
        if (token.data[i] < '!' || token.data[i] > '~')
            return "the token has a character that is not printable ASCII";
    }
    if (token.length < TOKEN_MIN_LENGTH)
        return "the token is too short: it needs 16 characters (try 'openssl rand -hex 24')";
    if (token.length > TOKEN_MAX_LENGTH)
        return "the token is longer than 256 characters";
    if (strchr("\"'", token.data[0]))
        return "write the token without quotes";
    return NULL;
}

/* Returns what is wrong with the line, or NULL. */
static const char *add_line(struct tokens *tokens, struct text line)
{
    struct text first = take_word(&line), token = take_word(&line);
    enum role role = tokens_parse_role(first);

    if (first.length == 0)
        return NULL;
    if (role == ROLE_NONE)
        return "expected observer, client or admin, then a space and the token";
    if (token.length == 0)
        return "there is no token after the role";
    if (take_word(&line).length > 0)
        return "there is more after the token (a comment starts with #)";
    if (check_token(token))
        return check_token(token);

    uint64_t id = XXH3_64bits(token.data, token.length) | 1;
    enum role earlier = tokens_role_of_id(tokens, id);
    if (earlier != ROLE_NONE && earlier != role)
        return "an earlier line gives this token another role";
    if (tokens->count == TOKENS_MAX)
        return "there are more than 1000 tokens";
    tokens->grants[tokens->count] = (struct grant){role, id};
    tokens->secrets[tokens->count++] = secret_of(token);
    return NULL;
}

static bool add_lines(struct tokens *tokens, struct text text, const char *path)
{
    for (int number = 1; text.length > 0; number++) {
        const char *error = add_line(tokens, take_line(&text));
        if (error) {
            log_line("%s, line %d: %s", path, number, error);
            return false;
        }
    }
    /* More likely a file caught half written than a wish to shut everyone out. */
    if (tokens->count == 0)
        log_line("%s holds no tokens", path);
    return tokens->count > 0;
}

struct tokens *tokens_read(const char *path)
{
    struct text_file file;
    if (!text_file_read(&file, path, TEXT_FILE_NOT_UTF8))
        return NULL;

    struct tokens *tokens = calloc(1, sizeof *tokens);
    if (!tokens) {
        log_line("cannot read %s: out of memory", path);
    } else if (!add_lines(tokens, file.text, path)) {
        tokens_free(tokens);
        tokens = NULL;
    } else if (file.is_public) {
        log_line("warning: any user can read the tokens in %s (chmod o-r)", path);
    }
    text_file_free(&file);
    return tokens;
}

void tokens_free(struct tokens *tokens)
{
    if (tokens)
        explicit_bzero(tokens->secrets, (size_t)tokens->count * sizeof *tokens->secrets);
    free(tokens);
}
