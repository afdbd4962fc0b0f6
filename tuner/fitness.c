#include "tuner/fitness.h"

#include <inttypes.h>

/* The fastest config often spills a few registers outside its main loop, so only 64 or more count against one. */
enum { MAX_LEAN_BYTES = 64, HEAVY_SPILL_BYTES = 256 };

bool kj_is_lean(kj_usages kernels)
{
    KJ_EACH (usage, kernels)
        if (usage->local_bytes > MAX_LEAN_BYTES)
            return false;
    return true;
}

static kjit_status reject(const kj_usage *usage, const char *fault)
{
    return KJ_FAIL(KJIT_ERROR_TUNING,
                   "kernel '%s' %s: a thread has %" PRId64 " bytes of local memory and %" PRId64
                   " registers, a block %" PRId64 " threads and %" PRId64
                   " bytes of shared memory, and a multiprocessor room for %" PRId64 " of them",
                   usage->kernel, fault, usage->local_bytes, usage->registers, usage->threads, usage->shared_bytes,
                   usage->resident_blocks);
}

kjit_status kj_check_fitness(kj_usages kernels, bool has_lean_rival)
{
    KJ_EACH (usage, kernels) {
        if (usage->resident_blocks == 0)
            return reject(usage, "cannot be resident");
        if (has_lean_rival && usage->local_bytes >= HEAVY_SPILL_BYTES)
            return reject(usage, "spills heavily, and other configs do not");
    }
    return KJIT_OK;
}
