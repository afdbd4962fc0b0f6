/* f16 and bf16 differ only in how their 15 bits are shared between exponent and fraction. */
#pragma once

#include <math.h>
#include <stdint.h>
#include <string.h>

static inline double kj_widen_half(uint16_t bits, int fraction_width)
{
    int top_exponent = 0x7fff >> fraction_width, bias = top_exponent / 2;
    int exponent = (bits & 0x7fff) >> fraction_width, fraction = bits & ((1 << fraction_width) - 1);

    uint64_t unit_bits = (uint64_t)(1023 + (exponent ? exponent : 1) - bias - fraction_width) << 52;
    double unit;
    memcpy(&unit, &unit_bits, sizeof unit);
    double size = unit * (exponent ? fraction + (1 << fraction_width) : fraction);
    if (exponent == top_exponent)
        size = fraction ? NAN : INFINITY;
    return bits & 0x8000 ? -size : size;
}

static inline uint16_t kj_narrow_half(double value, int fraction_width)
{
    int top_exponent = 0x7fff >> fraction_width, bias = top_exponent / 2;
    int sign = signbit(value) ? 0x8000 : 0, infinity = top_exponent << fraction_width;
    if (isnan(value))
        return (uint16_t)(sign | infinity | 1 << (fraction_width - 1));

    int exponent = ilogb(value) < 1 - bias ? 1 - bias : ilogb(value);
    if (exponent > bias)
        return (uint16_t)(sign | infinity);

    /* The leading 1 of the rounded significand adds one to the exponent field, and a carry out of it another. */
    int significand = (int)rint(ldexp(fabs(value), fraction_width - exponent));
    return (uint16_t)(sign | (((exponent + bias - 1) << fraction_width) + significand));
}
