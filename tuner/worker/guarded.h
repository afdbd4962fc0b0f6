/* Device memory with a guard zone on either side, to catch kernels that stray. */
#pragma once

#include "runtime/runtime.h"

typedef struct kj_guarded {
    kj_ptr data; /* null `base` if there is none */
    size_t bytes;
    kj_dtype dtype;
    uint8_t salt;
    kj_ptr allocation;
} kj_guarded;

/* `index` is the buffer's place in its recipe. The data starts `skew_bytes` past an address that is well aligned. */
kjit_status kj_guarded_alloc(kj_device *device, const kj_buffer *buffer, size_t index, size_t skew_bytes,
                             kj_guarded *out);

/* Leaves it zeroed, and does nothing to one that is. */
void kj_guarded_free(kj_device *device, kj_guarded *memory);

/* Writes the guard zones. */
kjit_status kj_guarded_arm(kj_device *device, const kj_guarded *memory);

/* Gives KJIT_ERROR_TUNING if a guard zone has changed since, saying where in terms of the array `name`. */
kjit_status kj_guarded_check(kj_device *device, const kj_guarded *memory, const char *name);
