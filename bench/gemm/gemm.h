/* The gemm workload, as its contenders see it: c = op(a) op(b) in f32, row-major and without padding. */
#pragma once

#include "bench/harness/contender.h"

typedef struct bench_gemm {
    int64_t m, n, k;
    int64_t ta, tb; /* 1 for an operand that is stored transposed */
    int64_t lda, ldb;
    float *a, *b, *c;
} bench_gemm;
