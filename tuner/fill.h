/* The data that configs are verified on. The test of an export makes the same: see standalone/exam.h. */
#pragma once

#include "base/random.h"
#include "codegen/problem.h"

/* The random numbers that an array's values come from. */
kj_random kj_fill_stream(const kj_array *array, uint64_t seed);

/* Fills `array->bytes` at `to` with random values that depend only on `seed` and the array's name: floats in [-1, 1),
 * 8-bit integers over their whole range, and wider integers in [0, 64). */
void kj_fill_random(const kj_array *array, uint64_t seed, void *to);

/* The same by a fill's formula, if it has one. A value that the dtype can't hold is an error. */
kjit_status kj_fill_array(const kj_array *array, kj_fill fill, uint64_t seed, void *to);

/* If `array` is of floats and has `tuning_bits`, rounds its values to multiples of a power of two, at most 2^bits of
 * which span twice their root mean square or more. Those beyond are clamped, and what is not finite is left alone. */
void kj_round_for_tuning(const kj_array *array, void *values);

/* Adds to `inputs`, which has a place for each argument, the values of each sparse matrix that has only its structure
 * there. A fill can't see a structure, and a solve would overflow on its values; these have a dominant diagonal. */
kjit_status kj_fill_matrices(kj_arena *arena, const kj_problem *problem, uint64_t seed, kj_blob *inputs);
