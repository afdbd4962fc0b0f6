#include "runtime/cpu/common.h"
#include "runtime/cuda/cubin.h"

const char *kj_step_symbol(kj_arena *arena, const kj_recipe *recipe, const kj_step *step, kj_blob binary)
{
    if (recipe->language == KJ_C)
        return kj_cpu_entry_name(arena, recipe, step);
    bool is_cubin = recipe->language == KJ_CUDA && kj_cubin_check(binary) == KJIT_OK;
    return is_cubin ? kj_cubin_lowered_name(binary, step->kernel) : step->kernel;
}
