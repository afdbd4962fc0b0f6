#pragma once

#include "base/array.h"

/* Fills `array->bytes` at `to` with random values that depend only on `seed` and the array's name: floats in [-1, 1),
 * 8-bit integers over their whole range, and wider integers in [0, 64). */
void kj_fill_random(const kj_array *array, uint64_t seed, void *to);
