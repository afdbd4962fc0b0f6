#pragma once

#include "runtime/runtime.h"
#include "tests/support/test.h"

/* For `add_tests`. Without NVRTC, reports the tests named by `which` as skipped. */
static inline bool has_nvrtc(const char *which)
{
    KJ_SCRATCH(scratch);
    kj_facts facts;
    kj_recipe empty = {.language = KJ_CUDA, .source = ""};
    if (kj_arch_facts("sm_90a", &facts) == KJIT_OK &&
        kj_cuda_compile(&scratch, &empty, &facts, KJ_PTX, &(kj_blob){0}) != KJIT_ERROR_UNAVAILABLE)
        return true;
    skip_tests(which, kjit_error());
    return false;
}
