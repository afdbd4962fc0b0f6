/* The work that the inside_*.c examples share. One array holds the matrices a, b and c. The program's own kernel fills
 * a and b, kjit multiplies them into c, and another of the program's kernels halves that. */
#pragma once

#include "check.h"

#define SPEC "gemm m=32 n=32 k=32"

enum { N = 32, COUNT = N * N, MATRIX_BYTES = COUNT * sizeof(float) };

/* `memory` is a host pointer, a CUDA device pointer or a cl_mem. */
static inline void name_matrices(const void *memory, kjit_arg args[3])
{
    static const char *const names[] = {"a", "b", "c"};
    for (size_t i = 0; i < 3; i++)
        args[i] = kjit_offset(kjit_ptr(names[i], memory), i * MATRIX_BYTES);
}

/* The fill makes element i of the array i % 7. Gives the program's exit status. */
static inline int report(const float *c)
{
    int wrong = 0;
    for (int i = 0; i < COUNT; i++) {
        int sum = 0;
        for (int p = 0; p < N; p++)
            sum += (i / N * N + p) % 7 * ((COUNT + p * N + i % N) % 7);
        wrong += c[i] != (float)sum / 2;
    }
    printf("wrong: %d of %d\n", wrong, COUNT);
    return wrong ? EXIT_FAILURE : EXIT_SUCCESS;
}
