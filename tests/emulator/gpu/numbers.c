/* The number formats of tensor cores. */
#include "tests/emulator/gpu/state.h"

#include <math.h>

typedef union f32 {
    float value;
    uint32_t bits;
} f32;

enum { F16_SIGN = 0x8000, F16_INFINITY = 0x7c00, F16_ONE_STEP = 0x400, CANONICAL_NAN = 0x7fff };

float emu_f16_to_f32(unsigned short bits)
{
    uint32_t magnitude = bits & ~F16_SIGN;
    float value = (f32){.bits = magnitude << 13}.value * 0x1p112F; /* moves the exponent's bias from 15 to 127 */
    if (magnitude >= F16_INFINITY)
        value = magnitude == F16_INFINITY ? INFINITY : NAN;
    return bits & F16_SIGN ? -value : value;
}

unsigned short emu_f32_to_f16(float value)
{
    if (isnan(value))
        return CANONICAL_NAN;
    int bits = F16_INFINITY;
    if (fabsf(value) < 0x1p16F) {
        int exponent = fabsf(value) < 0x1p-14F ? -14 : ilogbf(value);
        bits = (exponent + 14) * F16_ONE_STEP + (int)rintf(ldexpf(fabsf(value), 10 - exponent));
    }
    return (unsigned short)(signbit(value) ? bits | F16_SIGN : bits);
}

unsigned short emu_f32_to_bf16(float value)
{
    uint32_t bits = (f32){value}.bits;
    return isnan(value) ? CANONICAL_NAN : (unsigned short)((bits + 0x7fff + (bits >> 16 & 1)) >> 16);
}

unsigned emu_type_bytes(emu_type type)
{
    return type == EMU_TF32 ? 4 : type == EMU_S8 ? 1 : 2;
}

double emu_element(emu_type type, const void *elements, unsigned index)
{
    switch (type) {
    case EMU_F16:
        return emu_f16_to_f32(((const uint16_t *)elements)[index]);
    case EMU_BF16:
        return (f32){.bits = (uint32_t)((const uint16_t *)elements)[index] << 16}.value;
    case EMU_TF32:
        return (f32){.bits = ((const uint32_t *)elements)[index] >> 13 << 13}.value;
    default:
        return ((const int8_t *)elements)[index];
    }
}

float emu_round_sum(double sum)
{
    f32 nearest = {(float)sum};
    nearest.bits -= isfinite(nearest.value) && fabs((double)nearest.value) > fabs(sum);
    return nearest.value;
}
