#include "runtime/cpu/shortcut.h"

#include "runtime/cpu/common.h"

kjit_status kj_shortcut_open(const kj_device *device, kj_shortcut *out)
{
    *out = (kj_shortcut){0};
    if (device->backend != &kj_cpu_backend)
        return KJIT_OK;
    out->pool = ((const kj_cpu *)device->context)->pool;
    KJ_NEED(out->stack = kj_stack_map(false));
    return KJIT_OK;
}

void kj_shortcut_close(kj_shortcut *shortcut)
{
    kj_stack_unmap(shortcut->stack);
}

/* Null unless a run has just one step, and that is a launch. */
static const kj_launch *only_launch(const kj_program *program)
{
    const kj_launch *found = NULL;
    for (const kj_launch *each = program->launches; each < program->launches + program->recipe->steps.count; each++) {
        if (each->step->is_preparation)
            continue;
        if (found || each->step->kind != KJ_STEP_LAUNCH)
            return NULL;
        found = each;
    }
    return found;
}

void kj_shortcut_aim(kj_shortcut *shortcut, const kj_program *program, const kj_bindings *bindings, const int *pointers,
                     size_t align_bytes)
{
    const kj_launch *launch = shortcut->pool ? only_launch(program) : NULL;
    shortcut->kernel = NULL;
    if (!launch || kj_cpu_bind(program, launch, bindings, shortcut->words, &shortcut->blocks) != KJIT_OK ||
        !shortcut->blocks)
        return;

    shortcut->kernel = launch->kernel;
    shortcut->low_bits = (align_bytes - 1) | (sizeof(double) - 1);
    shortcut->mover_count = 0;
    for (uint32_t i = 0; i < launch->step->args.count; i++) {
        const kj_launch_arg *arg = &launch->step->args.items[i];
        struct kj_mover *mover = &shortcut->movers[i];
        if ((mover->pointer = arg->kind == KJ_ARG_BUFFER ? pointers[arg->buffer] : -1) < 0)
            continue;
        mover->bound = (uintptr_t)bindings->buffers[arg->buffer].base;
        mover->offset_bytes = shortcut->words[i] - mover->bound;
        shortcut->mover_count = i + 1;
    }
}
