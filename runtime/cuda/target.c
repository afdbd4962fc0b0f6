/* The memory of a CUDA program's own that steps fill: its variables. */
#include "runtime/cuda/common.h"
#include "runtime/cuda/cubin.h"

static kjit_status find_symbol(kj_program *program, kj_launch *launch)
{
    const kj_step *step = launch->step;
    const kj_buffer *buffer = &program->recipe->buffers.items[step->buffer];
    CUdeviceptr memory;
    size_t bytes;
    const char *name = kj_cubin_lowered_name(program->image, step->kernel);
    CUresult result = kj_cu.cuModuleGetGlobal(&memory, &bytes, program->module, name);
    if (result == CUDA_ERROR_NOT_FOUND)
        return KJ_BAD_INPUT("'%s' is not a __constant__ or __device__ variable", step->kernel);
    KJ_TRY(kj_cuda_check("cuModuleGetGlobal", result));
    if (buffer->bytes > bytes)
        return KJ_BAD_INPUT("'%s' has %zu bytes, and the variable '%s' holds only %zu", buffer->name, buffer->bytes,
                            step->kernel, bytes);
    launch->target.memory = (void *)(uintptr_t)memory;
    return KJIT_OK;
}

kjit_status kj_cuda_open_target(kj_program *program, kj_launch *launch)
{
    KJ_CUDA_TRY_ENTER(program->device);
    return find_symbol(program, launch);
}

kjit_status kj_cuda_fill_target(kj_program *program, const kj_launch *launch, kj_ptr from, size_t bytes, void *stream)
{
    KJ_CUDA_TRY_ENTER(program->device);
    return KJ_CU(cuMemcpyDtoDAsync, (uintptr_t)launch->target.memory, kj_cuda_address(from), bytes, stream);
}
