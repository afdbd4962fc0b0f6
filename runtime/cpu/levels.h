/* The sets of instructions that kernels are compiled for, and how many of them this processor runs. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

#if defined(__x86_64__)
#include <cpuid.h>

#define KJ_CPU_LEVELS "x86-64", "x86-64-v2", "x86-64-v3", "x86-64-v4"
#define KJ_HAS __builtin_cpu_supports /* which also asks whether the system saves the registers */

static inline size_t kj_count_cpu_levels(void)
{
    unsigned eax, ebx, ecx, edx;
    bool has_f16c = __get_cpuid(1, &eax, &ebx, &ecx, &edx) && ecx & bit_F16C;
    if (!KJ_HAS("sse4.2") || !KJ_HAS("popcnt"))
        return 1;
    if (!KJ_HAS("avx2") || !KJ_HAS("fma") || !KJ_HAS("bmi") || !KJ_HAS("bmi2") || !has_f16c)
        return 2;
    return KJ_HAS("avx512f") && KJ_HAS("avx512vl") && KJ_HAS("avx512bw") && KJ_HAS("avx512dq") ? 4 : 3;
}
#else
#define KJ_CPU_LEVELS "aarch64"

static inline size_t kj_count_cpu_levels(void)
{
#if defined(__aarch64__)
    return 1;
#else
    return 0;
#endif
}
#endif
