/* Asking a program what it is made of. */
#include "runtime/backend.h"

const kj_recipe *kj_program_recipe(const kj_program *program)
{
    return program->recipe;
}

kjit_status kj_program_usage(kj_program *program, kj_arena *arena, kj_usages *out)
{
    const kj_backend *backend = program->device->backend;
    *out = (kj_usages){0};
    for (size_t i = 0; backend->usage && i < program->recipe->steps.count; i++) {
        const kj_launch *launch = &program->launches[i];
        if (launch->step->kind != KJ_STEP_LAUNCH)
            continue;
        kj_usage usage;
        KJ_TRY(backend->usage(program, launch, &usage));
        KJ_NEED(KJ_PUSH(arena, out, usage));
    }
    return KJIT_OK;
}
