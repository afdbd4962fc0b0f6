/* The inputs that a problem was verified on, made again as kjit made them, and a sample of the right results. */
#pragma once

#include "base/random.h"
#include "standalone/arithmetic.h"

#include <stdlib.h>

enum { KJ_MAX_BUFFERS = 32, KJ_MAX_RANK = 8, KJ_POISON = 0xff };

typedef struct kj_sample {
    int64_t offset; /* in elements */
    uint64_t bits;
} kj_sample;

typedef struct kj_exam_array {
    const char *name;
    kj_dtype dtype;
    size_t bytes;

    /* Before the run it holds `given`, or if it is filled, random values or its formula's; or else NaNs. */
    const char *given;
    bool is_filled;
    uint64_t state;
    int tuning_bits;
    uint64_t (*formula)(const uint64_t *in); /* of the element's place and a random f64 */
    size_t rank;
    int64_t dims[KJ_MAX_RANK], strides[KJ_MAX_RANK];

    /* A float result is right if |got - want| <= absolute + relative * |want|. */
    const kj_sample *samples;
    size_t sample_count;
    double absolute, relative;
} kj_exam_array;

static inline uint64_t kj_bits_at(const kj_exam_array *array, const char *data, size_t offset)
{
    uint64_t bits = 0;
    memcpy(&bits, data + offset * kj_item_bytes(array->dtype), kj_item_bytes(array->dtype));
    return bits;
}

static inline void kj_set_bits(const kj_exam_array *array, char *data, size_t offset, uint64_t bits)
{
    memcpy(data + offset * kj_item_bytes(array->dtype), &bits, kj_item_bytes(array->dtype));
}

/* ---- Inputs ---- */

/* Floats are multiples of their epsilon in [-1, 1). 8-bit integers take their whole range, and wider ones [0, 64). */
static uint64_t kj_draw(kj_dtype dtype, kj_random *random)
{
    if (!kj_is_float(dtype))
        return kj_random_below(random, kj_item_bytes(dtype) == 1 ? 256 : 64) - (dtype == KJ_I8 ? 128 : 0);
    size_t unit = (size_t)1 << kj_fraction_bits(dtype);
    return kj_narrow(dtype, (double)kj_random_below(random, 2 * unit) / (double)unit - 1);
}

static void kj_apply_formula(const kj_exam_array *array, char *data)
{
    kj_random random = {array->state};
    int64_t count = 1;
    for (size_t axis = 0; axis < array->rank; axis++)
        count *= array->dims[axis];
    for (int64_t i = 0; i < count; i++) {
        int64_t offset = 0, rest = i;
        for (size_t axis = array->rank; axis-- > 0; rest /= array->dims[axis])
            offset += rest % array->dims[axis] * array->strides[axis];
        const uint64_t in[] = {(uint64_t)i, kj_narrow(KJ_F64, kj_random_unit(&random))};
        kj_set_bits(array, data, (size_t)offset, array->formula(in));
    }
}

/* To multiples of a power of two, 2^bits of which span twice the values' root mean square or more. */
static void kj_round_values(const kj_exam_array *array, char *data, size_t count)
{
    double squares = 0, counted = 0;
    for (size_t i = 0; i < count; i++) {
        double value = kj_widen(array->dtype, kj_bits_at(array, data, i));
        if (isfinite(value) && value != 0)
            squares += value * value, counted++;
    }
    if (!isnormal(squares))
        return;
    double most = exp2(ceil(log2(2 * sqrt(squares / counted)))), step = most / exp2(array->tuning_bits);
    for (size_t i = 0; i < count; i++) {
        double value = kj_widen(array->dtype, kj_bits_at(array, data, i));
        if (isfinite(value))
            kj_set_bits(array, data, i, kj_narrow(array->dtype, fmax(-most, fmin(rint(value / step) * step, most))));
    }
}

static inline void kj_make_input(const kj_exam_array *array, char *data)
{
    size_t count = array->bytes / kj_item_bytes(array->dtype);
    kj_random random = {array->state};
    if (array->given)
        memcpy(data, array->given, array->bytes);
    else if (!array->is_filled)
        memset(data, KJ_POISON, array->bytes);
    for (size_t i = 0; array->is_filled && i < count; i++)
        kj_set_bits(array, data, i, kj_draw(array->dtype, &random));
    if (array->formula)
        kj_apply_formula(array, data);
    if (array->tuning_bits && kj_is_float(array->dtype))
        kj_round_values(array, data, count);
}

/* ---- Results ---- */

static inline kjit_status kj_check_results(const kj_exam_array *array, const char *data)
{
    for (size_t i = 0; i < array->sample_count; i++) {
        const kj_sample *sample = &array->samples[i];
        uint64_t bits = kj_bits_at(array, data, (size_t)sample->offset);
        if (bits == sample->bits)
            continue;
        if (!kj_is_float(array->dtype))
            return KJ_BAD_INPUT("%s[%" PRId64 "] is %#" PRIx64 ", but should be %#" PRIx64, array->name, sample->offset,
                                bits, sample->bits);
        double got = kj_widen(array->dtype, bits), want = kj_widen(array->dtype, sample->bits),
               error = fabs(got - want);
        if (!(isnan(got) && isnan(want)) &&
            !(isfinite(error) && error <= array->absolute + array->relative * fabs(want)))
            return KJ_BAD_INPUT("%s[%" PRId64 "] is %.9g, but should be %.9g", array->name, sample->offset, got, want);
    }
    return KJIT_OK;
}
