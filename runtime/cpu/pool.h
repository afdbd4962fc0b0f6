/* The threads that share a launch's blocks with its caller. */
#pragma once

#include "runtime/cpu/stack.h"

#include <stdatomic.h>

typedef struct kj_pool kj_pool;

/* A kernel, and what the pool has learnt of its pace. */
typedef struct kj_pool_kernel {
    kj_cpu_entry *entry;
    _Atomic int64_t most_alone;  /* blocks that are over before helpers would be of use */
    _Atomic int64_t measured_ns; /* when that was last found, on the coarse clock */
} kj_pool_kernel;

/* `threads` counts the caller. The others will run on the processors that this thread may use now. */
kjit_status kj_pool_create(int64_t threads, kj_pool **out);
void kj_pool_free(kj_pool *pool);

/* Starts the threads, once, or as many as the system allows. Until then each caller works alone. */
void kj_pool_start(kj_pool *pool);

/* Runs every block, in the caller's floating-point mode, and returns when all are done. Callers never wait for each
 * other: one that finds the helpers taken works alone until they are free. */
kjit_status kj_pool_run(kj_pool *pool, kj_pool_kernel *kernel, const kj_cpu_word *args, int64_t blocks);
