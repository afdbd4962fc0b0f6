/* The memory of a CUDA program's own that steps fill: its variables and its textures. A texture has memory of its
 * own because making one allocates, and a run may be given any array. */
#include "runtime/cuda/common.h"
#include "runtime/cuda/cubin.h"

#include <inttypes.h>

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
    if (step->is_value && buffer->bytes != bytes)
        return KJ_BAD_INPUT("the value has %zu bytes, and the variable '%s' has %zu", buffer->bytes, step->kernel,
                            bytes);
    if (buffer->bytes > bytes)
        return KJ_BAD_INPUT("'%s' has %zu bytes, and the variable '%s' holds only %zu", buffer->name, buffer->bytes,
                            step->kernel, bytes);
    launch->target.memory = (void *)(uintptr_t)memory;
    return KJIT_OK;
}

/* ---- Textures ---- */

static const int FORMATS[KJ_DTYPE_COUNT] = {
    [KJ_F16] = CU_AD_FORMAT_HALF,           [KJ_F32] = CU_AD_FORMAT_FLOAT,
    [KJ_I8] = CU_AD_FORMAT_SIGNED_INT8,     [KJ_I16] = CU_AD_FORMAT_SIGNED_INT16,
    [KJ_I32] = CU_AD_FORMAT_SIGNED_INT32,   [KJ_U8] = CU_AD_FORMAT_UNSIGNED_INT8,
    [KJ_U16] = CU_AD_FORMAT_UNSIGNED_INT16, [KJ_U32] = CU_AD_FORMAT_UNSIGNED_INT32,
};

/* Any other target is linear memory. */
static bool is_array(const kj_step *step)
{
    return step->texture && (step->texture->rank > 1 || step->texture->is_sampled);
}

static size_t row_bytes(const kj_program *program, const kj_step *step)
{
    kj_dtype dtype = program->recipe->buffers.items[step->buffer].dtype;
    return (size_t)step->texture->size[0] * (size_t)step->texture->channels * kj_dtype_bytes(dtype);
}

static kjit_status allocate_texels(const kj_program *program, kj_launch *launch, int format, CUDA_RESOURCE_DESC *out)
{
    const kj_texture *texture = launch->step->texture;
    if (is_array(launch->step)) {
        CUDA_ARRAY3D_DESCRIPTOR shape = {.Width = (size_t)texture->size[0],
                                         .Height = texture->rank > 1 ? (size_t)texture->size[1] : 0,
                                         .Depth = texture->rank > 2 ? (size_t)texture->size[2] : 0,
                                         .Format = format,
                                         .NumChannels = (unsigned)texture->channels};
        KJ_TRY(KJ_CU(cuArray3DCreate, &launch->target.memory, &shape));
        out->resType = CU_RESOURCE_TYPE_ARRAY;
        out->res.hArray = launch->target.memory;
        return KJIT_OK;
    }
    out->resType = CU_RESOURCE_TYPE_LINEAR;
    out->res.linear.format = format;
    out->res.linear.numChannels = (unsigned)texture->channels;
    out->res.linear.sizeInBytes = row_bytes(program, launch->step);
    KJ_TRY(KJ_CU(cuMemAlloc, &out->res.linear.devPtr, out->res.linear.sizeInBytes));
    launch->target.memory = (void *)(uintptr_t)out->res.linear.devPtr;
    return KJIT_OK;
}

static CUDA_TEXTURE_DESC sampling_of(const kj_texture *texture, kj_dtype dtype)
{
    static const int modes[] = {[KJ_CLAMP] = CU_TR_ADDRESS_MODE_CLAMP,
                                [KJ_BORDER] = CU_TR_ADDRESS_MODE_BORDER,
                                [KJ_WRAP] = CU_TR_ADDRESS_MODE_WRAP,
                                [KJ_MIRROR] = CU_TR_ADDRESS_MODE_MIRROR};
    int mode = modes[texture->sampling.addressing];
    return (CUDA_TEXTURE_DESC){
        .addressMode = {mode, mode, mode},
        .filterMode = texture->sampling.is_linear ? CU_TR_FILTER_MODE_LINEAR : CU_TR_FILTER_MODE_POINT,
        .flags = (texture->is_scaled || kj_dtype_is_float(dtype) ? 0 : CU_TRSF_READ_AS_INTEGER) |
                 (texture->sampling.is_normalized ? CU_TRSF_NORMALIZED_COORDINATES : 0),
    };
}

static kjit_status create_texture(const kj_program *program, kj_launch *launch)
{
    const kj_texture *texture = launch->step->texture;
    const kj_buffer *buffer = &program->recipe->buffers.items[launch->step->buffer];
    CUDA_RESOURCE_DESC resource = {0};
    CUDA_TEXTURE_DESC sampling = sampling_of(texture, buffer->dtype);
    kjit_status status = allocate_texels(program, launch, FORMATS[buffer->dtype], &resource);
    if (status == KJIT_OK)
        status = KJ_CU(cuTexObjectCreate, &launch->target.handle, &resource, &sampling, NULL);
    if (status == KJIT_OK)
        return KJIT_OK;
    return KJ_FAIL(status, "cannot make a texture of '%s' (%" PRId64 " wide, %" PRId64 " high, %" PRId64 " deep): %s",
                   buffer->name, texture->size[0], texture->size[1], texture->size[2], kjit_error());
}

/* ---- Either ---- */

kjit_status kj_cuda_open_target(kj_program *program, kj_launch *launch)
{
    KJ_CUDA_TRY_ENTER(program->device);
    return launch->step->texture ? create_texture(program, launch) : find_symbol(program, launch);
}

kjit_status kj_cuda_fill_target(kj_program *program, const kj_launch *launch, kj_ptr from, size_t bytes, void *stream)
{
    const kj_step *step = launch->step;
    KJ_CUDA_TRY_ENTER(program->device);
    if (!is_array(step))
        return KJ_CU(cuMemcpyDtoDAsync, (uintptr_t)launch->target.memory, kj_cuda_address(from), bytes, stream);

    size_t width_bytes = row_bytes(program, step), height = (size_t)step->texture->size[1];
    CUDA_MEMCPY3D copy = {
        .src = {.MemoryType = CU_MEMORYTYPE_DEVICE,
                .Device = kj_cuda_address(from),
                .Pitch = width_bytes,
                .Height = height},
        .dst = {.MemoryType = CU_MEMORYTYPE_ARRAY, .Array = launch->target.memory},
        .WidthInBytes = width_bytes,
        .Height = height,
        .Depth = (size_t)step->texture->size[2],
    };
    return KJ_CU(cuMemcpy3DAsync, &copy, stream);
}

void kj_cuda_close_target(const kj_launch *launch)
{
    if (!launch->target.memory || !launch->step->texture)
        return;
    if (launch->target.handle)
        kj_cu.cuTexObjectDestroy(launch->target.handle);
    if (is_array(launch->step))
        kj_cu.cuArrayDestroy(launch->target.memory);
    else
        kj_cu.cuMemFree((uintptr_t)launch->target.memory);
}
