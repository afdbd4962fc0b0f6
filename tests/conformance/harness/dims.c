#include "tests/conformance/harness/dims.h"

#include <stdlib.h>

dims dims_of(kj_words keys, const char *key)
{
    dims list = {0};
    const char *word = kj_words_find(keys, key);
    for (char *end; word && *word >= '0' && *word <= '9'; word = end + (*end == ','))
        list.at[list.rank++] = strtoul(word, &end, 10);
    return list;
}

void dims_add(kj_text *spec, const char *key, dims list)
{
    kj_text_add(spec, " %s=%s", key, list.rank ? "" : "()");
    for (size_t i = 0; i < list.rank; i++)
        kj_text_add(spec, "%s%zu", i ? "," : "", list.at[i]);
}

size_t dims_count(dims shape)
{
    size_t count = 1;
    for (size_t i = 0; i < shape.rank; i++)
        count *= shape.at[i];
    return count;
}

dims dims_strides(dims shape, unsigned repeated)
{
    dims strides = {.rank = shape.rank};
    for (size_t i = shape.rank, step = 1; i--;) {
        strides.at[i] = repeated >> i & 1 ? 0 : step;
        step *= repeated >> i & 1 ? 1 : shape.at[i];
    }
    return strides;
}

size_t dims_place(dims shape, dims strides, size_t index)
{
    size_t place = 0;
    for (size_t i = shape.rank; i--; index /= shape.at[i])
        place += index % shape.at[i] * strides.at[i];
    return place;
}

dims dims_draw(kj_random *random, size_t index, size_t least_rank, int64_t most)
{
    static const size_t ranks[] = {1, 1, 2, 2, 2, 2, 2, 3, 3, 3, 4, 4, 5};
    dims shape = {.rank = MODEL_ONE_IN(random, 40) ? 0 : MODEL_PICK(random, ranks)};
    if (shape.rank < least_rank)
        shape.rank = least_rank;
    if (!shape.rank)
        return shape;

    size_t first = MODEL_ONE_IN(random, 2) ? shape.rank - 1 : kj_random_below(random, shape.rank);
    int64_t room = most * most, limit = MODEL_ONE_IN(random, 3) ? room >> kj_random_below(random, 5) : most;
    for (size_t i = 0; i < shape.rank; i++) {
        int64_t size = room > 1 ? model_draw_size(random, limit) : 1;
        shape.at[(first + i) % shape.rank] = (size_t)size;
        room /= size;
        limit = room < most ? room : most;
    }
    if (model_is_empty(index))
        shape.at[kj_random_below(random, shape.rank)] = 0;
    return shape;
}

dims dims_draw_strides(kj_random *random, dims shape, unsigned repeated)
{
    static const size_t firsts[] = {1, 1, 1, 2}, gaps[] = {0, 0, 1, 3, 16};
    dims strides = {.rank = shape.rank};
    size_t last = shape.rank - 1, innermost = MODEL_ONE_IN(random, 3) ? kj_random_below(random, shape.rank) : last;
    for (size_t turn = shape.rank, step = MODEL_PICK(random, firsts); turn--;) {
        size_t i = turn == last ? innermost : turn == innermost ? last : turn;
        if (repeated >> i & 1)
            continue;
        strides.at[i] = step;
        step = step * (shape.at[i] ? shape.at[i] : 1) + MODEL_PICK(random, gaps);
    }
    return strides;
}

/* A range reaches above the size only where the layout of every array follows the sizes. */
void dims_widen_some(kj_random *random, kj_words keys, unsigned allowed, kj_text *changes)
{
    enum { MOST_RANGES = 4 };
    dims shape = dims_of(keys, "shape");
    unsigned ranged = MODEL_ONE_IN(random, 2) ? allowed & (unsigned)kj_random_below(random, 1 << MOST_RANGES) : 0;
    bool is_dense = true, is_listed = MODEL_ONE_IN(random, 2);
    KJ_EACH (key, keys)
        is_dense &= !kj_ends_with(key->key, "_strides");
    for (size_t i = 0; i < shape.rank && ranged; i++) {
        bool is_range = ranged >> i & 1 && shape.at[i] > 1;
        if (is_listed)
            kj_text_add(changes, i ? "," : " shape=");
        else if (is_range)
            kj_text_add(changes, " shape%zu=", i);
        if (is_range)
            model_draw_range(random, shape.at[i], is_dense, changes);
        else if (is_listed)
            kj_text_add(changes, "%zu", shape.at[i]);
    }
}

void dims_widen(kj_random *random, kj_words keys, kj_text *changes)
{
    dims_widen_some(random, keys, ~0U, changes);
}
