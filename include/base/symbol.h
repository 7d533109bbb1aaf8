/* Short strings that many owners share. Each is kept once in a table, with a count of its users. */
#pragma once

#include "base/table.h"

struct symbol {
    struct table_node node;
    size_t users;
    uint8_t length;
    char text[]; /* ends with a NUL */
};

struct symbols {
    struct table table;
    struct memory *memory;
    uint64_t seed;
};

/* False if memory ran out. */
bool symbols_init(struct symbols *symbols, struct memory *memory, uint64_t seed);
/* Every symbol must have been released. Also takes a set that is all zero. */
void symbols_free(struct symbols *symbols);

/* NULL if nobody holds one with this text. */
struct symbol *symbol_find(const struct symbols *symbols, struct text text);
/* Finds or makes it, and holds it. `text` is at most 255 bytes. NULL if memory ran out. */
struct symbol *symbol_acquire(struct symbols *symbols, struct text text);

/* The rest take NULL too. */

void symbol_release(struct symbols *symbols, struct symbol *symbol);

static inline struct symbol *symbol_hold(struct symbol *symbol)
{
    if (symbol)
        symbol->users++;
    return symbol;
}

static inline struct text symbol_text(const struct symbol *symbol)
{
    return symbol ? (struct text){symbol->text, symbol->length} : (struct text)TEXT("");
}
