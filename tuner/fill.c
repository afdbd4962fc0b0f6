#include "tuner/fill.h"

#include "base/hash.h"
#include "base/random.h"

#include <math.h>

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

static double element_at(const kj_array *array, const void *values, size_t index)
{
    double value;
    kj_dtype_widen(array->dtype, (const char *)values + index * kj_dtype_bytes(array->dtype), 1, &value);
    return value;
}

void kj_round_for_tuning(const kj_array *array, void *values)
{
    if (!array->tuning_bits || !kj_dtype_is_float(array->dtype))
        return;
    size_t item_bytes = kj_dtype_bytes(array->dtype), total = array->bytes / item_bytes, counted = 0;
    double squares = 0;
    for (size_t i = 0; i < total; i++) {
        double value = element_at(array, values, i);
        if (isfinite(value) && value != 0) {
            squares += value * value;
            counted++;
        }
    }
    if (!isnormal(squares))
        return;

    double most = exp2(ceil(log2(2 * sqrt(squares / (double)counted)))), step = most / exp2((double)array->tuning_bits);
    for (size_t i = 0; i < total; i++) {
        double value = element_at(array, values, i);
        value = isfinite(value) ? fmax(-most, fmin(rint(value / step) * step, most)) : value;
        kj_dtype_narrow(array->dtype, &value, 1, (char *)values + i * item_bytes);
    }
}
