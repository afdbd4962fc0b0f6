/* The sieve: a kernel that compares a large array with what it should hold, so that it need not cross to the host.
 * It lets pass only what the host's checks would, and leaves to them the verdict on all else. */
#pragma once

#include "runtime/runtime.h"
#include "tuner/worker/answer.h"

typedef struct kj_sieve kj_sieve;

/* For a CUDA device. Compiles the kernel. The sieve lives in `arena`, and lasts as long as the process. */
kjit_status kj_sieve_open(kj_arena *arena, kj_device *device, kj_sieve **out);

/* An array on the device, and copies there of the parts of its answer, which is no sample. */
typedef struct kj_sifting {
    kj_ptr got;
    kj_ptr want;       /* for an input, `before` */
    kj_ptr is_element; /* a null `base` if the answer has none */
} kj_sifting;

/* Gives an index before which every element is right: the array's span, if they all are. */
kjit_status kj_sieve_sift(kj_sieve *sieve, const kj_answer *answer, kj_sifting arrays, size_t *first_doubt);
