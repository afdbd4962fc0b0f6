/* Seeded random numbers (SplitMix64): `kj_random random = {seed};` */
#pragma once

#include <stddef.h>
#include <stdint.h>

typedef struct kj_random {
    uint64_t state;
} kj_random;

static inline uint64_t kj_random_bits(kj_random *random)
{
    uint64_t z = random->state += 0x9e3779b97f4a7c15U;
    z = (z ^ (z >> 30)) * 0xbf58476d1ce4e5b9U;
    z = (z ^ (z >> 27)) * 0x94d049bb133111ebU;
    return z ^ (z >> 31);
}

/* Uniform in [0, 1). */
static inline double kj_random_unit(kj_random *random)
{
    return (double)(kj_random_bits(random) >> 11) * 0x1p-53;
}

/* Uniform in [0, limit). */
static inline size_t kj_random_below(kj_random *random, size_t limit)
{
    return (size_t)(kj_random_unit(random) * (double)limit);
}
