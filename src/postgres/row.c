#include "row.h"

#include "base/codec.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

uint64_t row_checksum(const struct row *row)
{
    char numbers[(ROW_NUMBER_COUNT - 1) * sizeof(uint64_t)], *end = numbers;
    for (int i = 0; i < ROW_NUMBER_COUNT - 1; i++)
        end = put_u64(end, row->numbers[i]);
    uint64_t seed = XXH3_64bits(numbers, sizeof numbers);
    return max(XXH3_64bits_withSeed(row->data.data, row->data.length, seed), 1);
}
