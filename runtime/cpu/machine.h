/* What the processor can do, and how much of it this process may use. Nothing here starts a process. */
#pragma once

#include "base/text.h"

enum { KJ_MAX_THREADS = 1024 };

/* A set of instructions that kernels are compiled for. */
typedef struct kj_cpu_target {
    const char *name;
    const char *options; /* for gcc and clang */
    int64_t vector_bytes;
} kj_cpu_target;

/* The richest target that this processor runs, or the one that KJIT_CPU_TARGET names. */
kjit_status kj_cpu_find_target(const kj_cpu_target **out);

/* Whether code for the target `name` runs wherever code for `target` does. */
bool kj_cpu_target_covers(const kj_cpu_target *target, const char *name);

/* The processor's name, with the numbers that tell its generations apart. */
void kj_cpu_add_model(kj_text *text);

/* Of the last level; 0 if it is not known. */
int64_t kj_cpu_cache_bytes(void);

/* KJIT_THREADS, or else the processors in the calling thread's affinity, but no more than its quota pays for. */
kjit_status kj_cpu_default_threads(int64_t *out);

/* The tightest quota, in processors, on this process's control group (v1 or v2) or one above it; infinity if there is
 * none. Every path is taken from `root`, which is empty but in tests. */
double kj_cpu_quota(const char *root);

/* The machine's memory, or what its control groups allow this process if that is less. */
double kj_cpu_memory_bytes(const char *root);
