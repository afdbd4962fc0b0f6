/* What is timed: one problem, its arrays in host memory, and how to judge a result. Each op's folder implements this,
 * knowing no contender. */
#pragma once

#include "base/dtype.h"
#include "base/words.h"

typedef struct bench_array {
    const char *name;
    void *data;
    size_t bytes;
    bool is_output;
} bench_array;

typedef struct bench_workload {
    const char *spec;
    kj_dtype dtype; /* of every array: f32 or f64 */
    double flops;
    KJ_LIST(bench_array) arrays;
    const void *problem; /* as the op's own header declares it */
} bench_workload;

/* ---- From the op ---- */

/* Fills in the rest of a workload that has only its spec. */
kjit_status bench_workload_init(kj_arena *arena, bench_workload *workload);

/* Fails unless samples of the outputs agree with a computation in double precision. */
kjit_status bench_workload_check(const bench_workload *workload);

/* ---- For the op ---- */

/* Each adds an array of `count` values. An input is uniform in [-1, 1), and the same in every process; an output
 * starts as NaN, so that a value left unwritten is caught. */
kjit_status bench_add_input(kj_arena *arena, bench_workload *workload, const char *name, int64_t count, void **out);
kjit_status bench_add_output(kj_arena *arena, bench_workload *workload, const char *name, int64_t count, void **out);

double bench_value(const bench_workload *workload, const void *array, int64_t index);

/* The value of a key that must be there, as a whole number from `least` to `most`. */
kjit_status bench_read_key(kj_words words, const char *key, int64_t least, int64_t most, int64_t *out);
