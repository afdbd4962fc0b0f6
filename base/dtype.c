#include "base/dtype.h"

#include "base/half.h"

#include <math.h>

static const char *const names[KJ_DTYPE_COUNT] = {"f16", "bf16", "f32", "f64", "i8",  "i16",
                                                  "i32", "i64",  "u8",  "u16", "u32", "u64"};
static const uint8_t sizes[KJ_DTYPE_COUNT] = {2, 2, 4, 8, 1, 2, 4, 8, 1, 2, 4, 8};
static const int fraction_bits[] = {[KJ_F16] = 10, [KJ_BF16] = 7, [KJ_F32] = 23, [KJ_F64] = 52};

/* The types that C has, and so converts by itself. */
#define NATIVE_TYPES(X)                                                                                                \
    X(KJ_F32, float)                                                                                                   \
    X(KJ_F64, double)                                                                                                  \
    X(KJ_I8, int8_t)                                                                                                   \
    X(KJ_I16, int16_t)                                                                                                 \
    X(KJ_I32, int32_t)                                                                                                 \
    X(KJ_I64, int64_t)                                                                                                 \
    X(KJ_U8, uint8_t)                                                                                                  \
    X(KJ_U16, uint16_t)                                                                                                \
    X(KJ_U32, uint32_t)                                                                                                \
    X(KJ_U64, uint64_t)

const char *kj_dtype_name(kj_dtype dtype)
{
    return names[dtype];
}

size_t kj_dtype_bytes(kj_dtype dtype)
{
    return sizes[dtype];
}

kj_names kj_dtype_names(void)
{
    return KJ_NAMES(names);
}

bool kj_dtype_find(const char *name, kj_dtype *out)
{
    ptrdiff_t found = kj_find_name(kj_dtype_names(), name);
    if (found >= 0)
        *out = (kj_dtype)found;
    return found >= 0;
}

double kj_dtype_epsilon(kj_dtype dtype)
{
    return kj_dtype_is_float(dtype) ? ldexp(1, -fraction_bits[dtype]) : 0;
}

static bool covers(kj_dtype wide, kj_dtype narrow)
{
    bool is_alike = kj_dtype_is_float(wide) == kj_dtype_is_float(narrow) && (wide >= KJ_U8) == (narrow >= KJ_U8);
    bool is_richer = kj_dtype_is_float(wide) || (wide < KJ_U8 && narrow >= KJ_U8);
    return wide == narrow || ((is_alike || is_richer) && kj_dtype_bytes(wide) > kj_dtype_bytes(narrow));
}

kj_dtype kj_dtype_promote(kj_dtype a, kj_dtype b)
{
    static const kj_dtype in_order[] = {KJ_U8,  KJ_I8,  KJ_U16, KJ_I16,  KJ_U32, KJ_I32,
                                        KJ_U64, KJ_I64, KJ_F16, KJ_BF16, KJ_F32};
    for (size_t i = 0; i < KJ_COUNT(in_order); i++)
        if (covers(in_order[i], a) && covers(in_order[i], b))
            return in_order[i];
    return KJ_F64;
}

bool kj_dtype_holds(kj_dtype dtype, int64_t value)
{
    int bits = 8 * sizes[dtype];
    if (dtype >= KJ_U8)
        return value >= 0 && (bits == 64 || value >> bits == 0);
    return value >> (bits - 1) == 0 || value >> (bits - 1) == -1;
}

void kj_dtype_widen(kj_dtype dtype, const void *from, size_t count, double *to)
{
    switch (dtype) {
#define WIDEN(tag, type)                                                                                               \
    case tag:                                                                                                          \
        for (size_t i = 0; i < count; i++)                                                                             \
            to[i] = (double)((const type *)from)[i];                                                                   \
        break;
        NATIVE_TYPES(WIDEN)
    case KJ_F16:
    case KJ_BF16:
        for (size_t i = 0; i < count; i++)
            to[i] = kj_widen_half(((const uint16_t *)from)[i], fraction_bits[dtype]);
    }
}

void kj_dtype_narrow(kj_dtype dtype, const double *from, size_t count, void *to)
{
    switch (dtype) {
#define NARROW(tag, type)                                                                                              \
    case tag:                                                                                                          \
        for (size_t i = 0; i < count; i++)                                                                             \
            ((type *)to)[i] = (type)from[i];                                                                           \
        break;
        NATIVE_TYPES(NARROW)
    case KJ_F16:
    case KJ_BF16:
        for (size_t i = 0; i < count; i++)
            ((uint16_t *)to)[i] = kj_narrow_half(from[i], fraction_bits[dtype]);
    }
}
