/* Copies of a problem's arrays for timed runs to take in turn, so that none finds its data in a GPU's cache. */
#pragma once

#include "runtime/runtime.h"

/* Zeroed, it has no copies, and every run takes the arrays themselves. */
typedef struct kj_rotation {
    kj_device *device;
    kj_ptr memory; /* the copies, end to end. Each holds every array */
    size_t copies, copy_bytes;
    size_t next;

    size_t array_count;
    struct {
        size_t offset_bytes, bytes;
    } arrays[KJ_MAX_BUFFERS]; /* within a copy */
} kj_rotation;

/* Gives what a run of `recipe` must find cold: the problem's arrays, and then the buffers that it has prepared. Any
 * workspace among those comes as an array of no bytes, which is left where it is. */
size_t kj_rotated_arrays(const kj_array *arrays, size_t count, const kj_recipe *recipe, const kj_bindings *bindings,
                         kj_array out[KJ_MAX_BUFFERS]);

/* Makes room for enough copies to fill the cache three times, within an eighth of the device's memory. There are none
 * on a CPU, or if the arrays are that large themselves. Each array is aligned as it is in `bindings`. */
kjit_status kj_rotation_open(kj_device *device, const kj_array *arrays, size_t array_count, const kj_bindings *bindings,
                             kj_rotation *out);
void kj_rotation_close(kj_rotation *rotation);

/* Makes every copy hold what the arrays of `bindings` do, and starts again at the first. */
kjit_status kj_rotation_fill(kj_rotation *rotation, const kj_bindings *bindings);

/* Points the arrays of `bindings` at the next copy, if there are any. The workspace stays, as a plan's does. */
void kj_rotation_turn(kj_rotation *rotation, kj_bindings *bindings);
