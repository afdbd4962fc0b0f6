/* The element types of arrays and scalars. */
#pragma once

#include "base/text.h"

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
} kj_dtype;

enum { KJ_DTYPE_COUNT = KJ_U64 + 1 };

const char *kj_dtype_name(kj_dtype dtype);
size_t kj_dtype_bytes(kj_dtype dtype);
bool kj_dtype_find(const char *name, kj_dtype *out);
kj_names kj_dtype_names(void);

static inline bool kj_dtype_is_float(kj_dtype dtype)
{
    return dtype <= KJ_F64;
}

/* The gap between 1 and the next value; 0 for an integer type. */
double kj_dtype_epsilon(kj_dtype dtype);

/* The least dtype that holds the values of both, as NumPy has it: f64 if none does. */
kj_dtype kj_dtype_promote(kj_dtype a, kj_dtype b);

/* Whether an integer type can hold `value`. */
bool kj_dtype_holds(kj_dtype dtype, int64_t value);

/* An element of an integer type. A u64 wraps round. */
static inline int64_t kj_integer_at(kj_dtype dtype, const void *items, size_t index)
{
    switch (dtype) {
    case KJ_I8:
        return ((const int8_t *)items)[index];
    case KJ_I16:
        return ((const int16_t *)items)[index];
    case KJ_I32:
        return ((const int32_t *)items)[index];
    case KJ_U8:
        return ((const uint8_t *)items)[index];
    case KJ_U16:
        return ((const uint16_t *)items)[index];
    case KJ_U32:
        return ((const uint32_t *)items)[index];
    default:
        return ((const int64_t *)items)[index];
    }
}

/* Convert `count` elements to and from doubles. Narrowing rounds floats to nearest even; for an integer type the
 * values must be in its range. */
void kj_dtype_widen(kj_dtype dtype, const void *from, size_t count, double *to);
void kj_dtype_narrow(kj_dtype dtype, const double *from, size_t count, void *to);
