/* What is known about a device: all that codegen and the store may depend on. Plain data, safe to copy. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

typedef enum kj_language { KJ_OPENCL, KJ_CUDA, KJ_C } kj_language;

typedef struct kj_facts {
    char device[24];    /* the name that opens it: "opencl:0". Empty for an architecture that is only named */
    char backend[16];   /* "opencl", "cuda" or "cpu" */
    char model[160];    /* winners are kept for a model */
    char compiler[256]; /* the compiler's exact build; empty if there is none */
    char driver[128];
    char target[160]; /* what a binary is compiled for: "sm_90a", "x86-64-v3", or an OpenCL device's name */
    kj_language language;

    bool is_cpu; /* kernels run on the processors that compile them */
    bool has_f64;
    int64_t arch;  /* CUDA compute capability, as 90; 0 elsewhere */
    int64_t units; /* cores, multiprocessors, or the cpu backend's threads */
    int64_t max_block;
    int64_t max_shared_bytes; /* of one block, with opting in */
    int64_t vector_bytes;     /* of a CPU's vector registers; on a GPU, of its widest load */
    int64_t cache_bytes;      /* the last level */
    int64_t memory_bytes;
} kj_facts;
