/* Elements of each dtype, held in the first bytes of a word. An integer's sign fills the rest. */
#pragma once

#include "base/error.h"
#include "base/half.h"

#include <inttypes.h>

typedef enum kj_dtype {
    KJ_F16,
    KJ_BF16,
    KJ_F32,
    KJ_F64,
    KJ_I8,
    KJ_I16,
    KJ_I32,
    KJ_I64,
    KJ_U8,
    KJ_U16,
    KJ_U32,
    KJ_U64,
    KJ_DTYPE_COUNT
} kj_dtype;

KJ_OPTIONAL static inline bool kj_is_float(kj_dtype dtype)
{
    return dtype <= KJ_F64;
}

static inline size_t kj_item_bytes(kj_dtype dtype)
{
    static const uint8_t bytes[KJ_DTYPE_COUNT] = {2, 2, 4, 8, 1, 2, 4, 8, 1, 2, 4, 8};
    return bytes[dtype];
}

static inline int kj_fraction_bits(kj_dtype dtype)
{
    return dtype == KJ_F16 ? 10 : dtype == KJ_BF16 ? 7 : dtype == KJ_F32 ? 23 : 52;
}

/* These two are for floats. */
static inline uint64_t kj_narrow(kj_dtype dtype, double value)
{
    uint64_t bits = 0;
    if (dtype == KJ_F64)
        memcpy(&bits, &value, sizeof value);
    else if (dtype == KJ_F32)
        memcpy(&bits, &(float){(float)value}, sizeof(float));
    else
        bits = kj_narrow_half(value, kj_fraction_bits(dtype));
    return bits;
}

static inline double kj_widen(kj_dtype dtype, uint64_t bits)
{
    union {
        uint64_t bits;
        float f32;
        double f64;
    } word = {bits};
    return dtype == KJ_F64   ? word.f64
           : dtype == KJ_F32 ? word.f32
                             : kj_widen_half((uint16_t)bits, kj_fraction_bits(dtype));
}

/* Each checks a number that a call has led to, and gives its word. */

KJ_OPTIONAL static inline kjit_status kj_put_real(double value, kj_dtype dtype, uint64_t *out)
{
    *out = kj_narrow(dtype, value);
    if (isinf(kj_widen(dtype, *out)) && !isinf(value))
        return KJ_BAD_INPUT("a kernel's argument comes to %g, which its type can't hold", value);
    return KJIT_OK;
}

KJ_OPTIONAL static inline kjit_status kj_put_integer(int64_t value, kj_dtype dtype, uint64_t *out)
{
    int64_t top = value >> (8 * kj_item_bytes(dtype) - 1);
    *out = (uint64_t)value;
    if (top != 0 && top != (dtype >= KJ_U8 ? 1 : -1))
        return KJ_BAD_INPUT("a kernel's argument comes to %" PRId64 ", which its type can't hold", value);
    return KJIT_OK;
}

KJ_OPTIONAL static inline kjit_status kj_put_count(int64_t value, int64_t most, size_t unit_bytes, uint64_t *out)
{
    *out = (uint64_t)value * unit_bytes;
    if (value < 0 || value > most)
        return KJ_BAD_INPUT("a grid, an offset or a size comes to %" PRId64 ", which is not from 0 to %" PRId64, value,
                            most);
    return KJIT_OK;
}
