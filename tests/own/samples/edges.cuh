#pragma once
#include <algorithm>
#include <stdint.h>

__device__ inline uint32_t clamped(int32_t i, int32_t n)
{
    return i < 0 ? 0 : i < n ? i : n - 1;
}
