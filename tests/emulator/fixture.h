/* Talking to the emulated driver directly, through the real cuda.h. */
#pragma once

#include "tests/support/test.h"

#include <cuda.h>

const char *name_of(CUresult result);
const char *reason_for(CUresult result);

#define assert_cuda(call)                                                                                              \
    do {                                                                                                               \
        CUresult asserted = (call);                                                                                    \
        ck_assert_msg(asserted == CUDA_SUCCESS, "%s failed: %s", #call, reason_for(asserted));                         \
    } while (0)

/* The call gives `result`, and the reason holds `part`. */
#define assert_refused(call, result, part)                                                                             \
    do {                                                                                                               \
        CUresult asserted = (call);                                                                                    \
        ck_assert_msg(asserted == (result), "%s gave %s: %s", #call, name_of(asserted), reason_for(asserted));         \
        assert_contains(reason_for(asserted), part);                                                                   \
    } while (0)

/* Plays `arch`, and makes its context current. */
void open_gpu(int arch);

/* Compiles a file of samples/ after the dialect for `target`, such as "sm_90a". `lets` is pragma lines to go first. */
kj_blob compile_sample(const char *file, const char *target, const char *lets);

/* The same for the GPU that is open, loaded. */
CUmodule load_sample(const char *file, const char *lets);
CUfunction kernel_of(CUmodule module, const char *name);

/* Null `data` leaves the memory as cuMemAlloc gives it. */
CUdeviceptr upload(const void *data, size_t bytes);
void *download(CUdeviceptr memory, size_t bytes);

typedef struct geometry {
    unsigned grid, block, shared_bytes, cluster; /* a cluster of 0 sets no attribute */
} geometry;

CUresult launch(CUfunction kernel, geometry shape, CUstream stream, void **args);

/* Launches on the default stream, and waits. The arguments are pointers to their values. */
CUresult run(CUfunction kernel, geometry shape, void **args);
#define RUN(kernel, shape, ...) run(kernel, shape, (void *[]){__VA_ARGS__})
#define GRID(...) ((geometry){.grid = __VA_ARGS__})

/* What a mistake of samples/mistakes.h must lead to. */
typedef struct fault {
    int mistake;
    CUresult result;
    const char *reason;
} fault;

/* Element (row, column) of a test matrix: a small integer, exact in every type, with no pattern along either axis. */
int entry(unsigned matrix, unsigned row, unsigned column);
