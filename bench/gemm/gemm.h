/* The gemm workload, as its contenders see it: c = op(a) op(b) in f32 or f64, row-major and without padding. */
#pragma once

#include "bench/harness/contender.h"

typedef struct bench_gemm {
    int64_t m, n, k;
    int64_t ta, tb; /* 1 for an operand that is stored transposed */
    int64_t lda, ldb;
    kj_dtype dtype;
    void *a, *b, *c;
} bench_gemm;
