#include "base/symbol.h"

#include "base/list.h"

#include <assert.h>

static size_t allocation_size(size_t length)
{
    return sizeof(struct symbol) + length + 1;
}

bool symbols_init(struct symbols *symbols, struct memory *memory, uint64_t seed)
{
    *symbols = (struct symbols){.memory = memory, .seed = seed};
    return table_init(&symbols->table, memory);
}

void symbols_free(struct symbols *symbols)
{
    assert(symbols->table.count == 0);
    table_free(&symbols->table, symbols->memory);
}

struct symbol *symbol_find(const struct symbols *symbols, struct text text)
{
    table_for_each_match (node, &symbols->table, table_hash(text, symbols->seed)) {
        struct symbol *symbol = container_of(node, struct symbol, node);
        if (text_equals(symbol_text(symbol), text))
            return symbol;
    }
    return NULL;
}

struct symbol *symbol_acquire(struct symbols *symbols, struct text text)
{
    assert(text.length <= UINT8_MAX);
    struct symbol *symbol = symbol_find(symbols, text);
    if (symbol)
        return symbol_hold(symbol);

    symbol = memory_alloc(symbols->memory, allocation_size(text.length));
    if (!symbol)
        return NULL;
    *symbol = (struct symbol){.users = 1, .length = (uint8_t)text.length};
    *(char *)mempcpy(symbol->text, text.data, text.length) = '\0';
    table_insert(&symbols->table, symbols->memory, &symbol->node, table_hash(text, symbols->seed));
    return symbol;
}

void symbol_release(struct symbols *symbols, struct symbol *symbol)
{
    if (!symbol || --symbol->users > 0)
        return;
    table_remove(&symbols->table, symbols->memory, &symbol->node);
    memory_free(symbols->memory, symbol, allocation_size(symbol->length));
}
