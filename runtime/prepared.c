/* Preparing into the device's ordinary memory. */
#include "base/clock.h"
#include "runtime/backend.h"

static kjit_status allocate(void *user, size_t buffer, size_t bytes, kj_ptr *out)
{
    (void)buffer;
    return kj_device_alloc(user, bytes, out);
}

static void free_late(kj_prepared *prepared, kj_program *program, kj_role role)
{
    for (size_t i = 0; i < program->recipe->buffers.count; i++) {
        if (program->recipe->buffers.items[i].is_late && program->recipe->buffers.items[i].role == role) {
            kj_device_free(program->device, prepared->bindings.buffers[i]);
            prepared->bindings.buffers[i] = (kj_ptr){0};
            prepared->bindings.late_bytes[i] = 0;
        }
    }
}

kjit_status kj_prepared_open(kj_program *program, const kj_bindings *constants, kj_prepared *out)
{
    const kj_recipe *recipe = program->recipe;
    size_t offsets_bytes[KJ_MAX_BUFFERS];
    *out = (kj_prepared){.bytes = kj_recipe_lay_out(recipe, KJ_PREPARED, offsets_bytes)};
    if (out->bytes)
        KJ_TRY(kj_device_alloc(program->device, out->bytes, &out->memory));
    for (size_t i = 0; i < recipe->buffers.count; i++) {
        const kj_buffer *buffer = &recipe->buffers.items[i];
        if (buffer->role == KJ_IN)
            out->bindings.buffers[i] = constants->buffers[i];
        else if (buffer->role == KJ_PREPARED && !buffer->is_late)
            out->bindings.buffers[i] = kj_ptr_add(out->memory, offsets_bytes[i]);
    }
    if (!kj_recipe_preparations(recipe))
        return KJIT_OK;

    double began_ms = kj_now_ms();
    kjit_status status = kj_program_prepare(program, &out->bindings, allocate, program->device);
    free_late(out, program, KJ_TEMPORARY);
    out->ms = kj_now_ms() - began_ms;
    for (size_t i = 0; i < recipe->buffers.count; i++)
        out->bytes += out->bindings.late_bytes[i];
    return status;
}

void kj_prepared_close(kj_prepared *prepared, kj_program *program)
{
    free_late(prepared, program, KJ_PREPARED);
    kj_device_free(program->device, prepared->memory);
}
