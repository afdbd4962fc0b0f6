/* Making programs. */
#include "runtime/launch.h"

#include <stdlib.h>

static kjit_status open_target(kj_program *program, kj_launch *launch)
{
    const kj_device *device = program->device;
    if (!device->backend->open_target)
        return KJ_BAD_INPUT("device '%s' has no symbols or textures", device->facts.device);
    program->has_targets = true;
    return device->backend->open_target(program, launch);
}

static kjit_status prepare(kj_program *program, const kj_blob *binary)
{
    const kj_recipe *recipe = program->recipe;
    KJ_NEED(program->launches = KJ_NEW(&program->arena, kj_launch, recipe->steps.count));
    KJ_TRY(program->device->backend->load(program, binary));
    for (size_t i = 0; i < recipe->steps.count; i++) {
        const kj_step *step = program->launches[i].step = &recipe->steps.items[i];
        if (step->kind == KJ_STEP_LAUNCH)
            KJ_TRY(kj_at_step(step, kj_launch_prepare(program, &program->launches[i])));
        else if (kj_has_target(step))
            KJ_TRY(kj_at_step(step, open_target(program, &program->launches[i])));
    }
    return KJIT_OK;
}

static kjit_status create(kj_device *device, const kj_recipe *recipe, const kj_blob *binary, kj_program **out)
{
    *out = NULL;
    static const char *const languages[] = {[KJ_OPENCL] = "OpenCL", [KJ_CUDA] = "CUDA", [KJ_C] = "C"};
    if (recipe->language != device->facts.language)
        return KJ_BAD_INPUT("a kernel in %s cannot run on %s", languages[recipe->language], device->facts.device);

    kj_program *program;
    KJ_NEED(program = malloc(sizeof *program));
    *program = (kj_program){
        .device = device,
        .recipe = recipe,
        .is_warm = binary || !device->compiles_at_launch,
        .lock = PTHREAD_MUTEX_INITIALIZER,
        .preparation_lock = PTHREAD_MUTEX_INITIALIZER,
        .turn.lock = PTHREAD_MUTEX_INITIALIZER,
    };
    kjit_status status = prepare(program, binary);
    if (status == KJIT_OK)
        *out = program;
    else
        kj_program_free(program);
    return status;
}

kjit_status kj_program_build(kj_device *device, const kj_recipe *recipe, kj_program **out)
{
    return create(device, recipe, NULL, out);
}

kjit_status kj_program_load(kj_device *device, const kj_recipe *recipe, kj_blob binary, kj_program **out)
{
    return create(device, recipe, &binary, out);
}

void kj_program_free(kj_program *program)
{
    if (!program)
        return;
    program->device->backend->unload(program);
    kj_turn_close(&program->turn, program->device);
    pthread_mutex_destroy(&program->lock);
    pthread_mutex_destroy(&program->preparation_lock);
    kj_arena_free(&program->arena);
    free(program);
}

bool kj_program_is_warm(const kj_program *program)
{
    return program->is_warm;
}

kjit_status kj_program_binary(kj_program *program, kj_arena *arena, kj_blob *out)
{
    return program->device->backend->binary(program, arena, out);
}
