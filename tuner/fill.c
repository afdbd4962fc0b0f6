#include "tuner/fill.h"

#include "base/hash.h"
#include "base/random.h"

enum { BLOCK_ELEMENTS = 1024 };

static double draw(kj_dtype dtype, kj_random *random)
{
    if (kj_dtype_is_float(dtype)) {
        /* Multiples of the type's epsilon, so that narrowing is exact and never rounds up to 1. */
        double step = kj_dtype_epsilon(dtype);
        return (double)(int64_t)(kj_random_unit(random) * 2 / step) * step - 1;
    }
    double lowest = dtype == KJ_I8 ? -128 : 0;
    return lowest + (double)kj_random_below(random, kj_dtype_bytes(dtype) == 1 ? 256 : 64);
}

void kj_fill_random(const kj_array *array, uint64_t seed, void *to)
{
    kj_hash hash = kj_hash_then(kj_hash_bytes(&seed, sizeof seed), array->name);
    kj_random random;
    memcpy(&random.state, hash.bytes, sizeof random.state);

    size_t item_bytes = kj_dtype_bytes(array->dtype), total = array->bytes / item_bytes;
    double values[BLOCK_ELEMENTS];
    for (size_t first = 0; first < total; first += BLOCK_ELEMENTS) {
        size_t count = total - first < BLOCK_ELEMENTS ? total - first : BLOCK_ELEMENTS;
        for (size_t i = 0; i < count; i++)
            values[i] = draw(array->dtype, &random);
        kj_dtype_narrow(array->dtype, values, count, (char *)to + first * item_bytes);
    }
}
