/* CUDA modules and their kernels. */
#include "runtime/cuda/common.h"
#include "runtime/cuda/cubin.h"

/* ---- Modules ---- */

static kjit_status copy_blob(kj_arena *arena, kj_blob blob, kj_blob *out)
{
    *out = (kj_blob){kj_copy(arena, blob.data, blob.bytes), blob.bytes};
    KJ_NEED(out->data);
    return KJIT_OK;
}

kjit_status kj_cuda_load(kj_program *program, const kj_blob *binary)
{
    const kj_facts *facts = &program->device->facts;
    if (binary) {
        KJ_TRY(kj_cubin_check(*binary));
        KJ_TRY(copy_blob(&program->arena, *binary, &program->image));
    } else {
        KJ_TRY(kj_cuda_compile(&program->arena, program->recipe, facts, KJ_CUBIN, &program->image));
    }

    KJ_CUDA_TRY_ENTER(program->device);
    kjit_status status = KJ_CU(cuModuleLoadData, &program->module, program->image.data);
    if (status != KJIT_OK)
        return KJ_FAIL(status, "the driver, %s, cannot load a cubin from %s on %s: %s", facts->driver,
                       binary ? "an earlier compile" : facts->compiler, facts->target, kjit_error());
    return KJIT_OK;
}

kjit_status kj_cuda_binary(kj_program *program, kj_arena *arena, kj_blob *out)
{
    return copy_blob(arena, program->image, out);
}

void kj_cuda_unload(kj_program *program)
{
    if (!program->module)
        return;
    KJ_CUDA_ENTER(program->device);
    kj_cu.cuCtxSynchronize(); /* the module's kernels may be queued on any stream */
    if (program->last_run)
        kj_cu.cuEventDestroy(program->last_run);
    kj_cu.cuModuleUnload(program->module);
}

/* ---- Kernels ---- */

/* The driver knows only the sizes of a kernel's parameters, and reads that much from each argument. */
static kjit_status check_parameters(const kj_launch *launch)
{
    const kj_step *step = launch->step;
    size_t count = 0;
    for (;; count++) {
        size_t offset_bytes, bytes;
        CUresult result = kj_cu.cuFuncGetParamInfo(launch->kernel, count, &offset_bytes, &bytes);
        if (result == CUDA_ERROR_INVALID_VALUE) /* past the last one */
            break;
        KJ_TRY(kj_cuda_check("cuFuncGetParamInfo", result));
        if (count >= step->args.count)
            continue;

        const kj_launch_arg *arg = &step->args.items[count];
        bool is_array = arg->kind == KJ_ARG_BUFFER;
        size_t given_bytes = is_array ? sizeof(CUdeviceptr) : kj_dtype_bytes(arg->dtype);
        if (bytes != given_bytes)
            return KJ_BAD_INPUT("argument %zu of '%s' has %zu bytes, and the launch gives %s, which has %zu", count + 1,
                                step->kernel, bytes, is_array ? "a pointer" : kj_dtype_name(arg->dtype), given_bytes);
    }
    if (count != step->args.count)
        return KJ_BAD_INPUT("kernel '%s' takes %zu arguments, and the launch gives %zu", step->kernel, count,
                            step->args.count);
    return KJIT_OK;
}

kjit_status kj_cuda_find_kernel(kj_program *program, kj_launch *launch, kj_kernel_limits *out)
{
    const kj_step *step = launch->step;
    KJ_EACH (arg, step->args)
        if (arg->kind == KJ_ARG_LOCAL)
            return KJ_BAD_INPUT("CUDA has no local-memory arguments: give '%s' dynamic shared memory", step->kernel);

    KJ_CUDA_TRY_ENTER(program->device);
    CUresult result = kj_cu.cuModuleGetFunction(&launch->kernel, program->module, step->kernel);
    if (result == CUDA_ERROR_NOT_FOUND)
        return KJ_BAD_INPUT("unknown kernel '%s': it must be declared extern \"C\" __global__", step->kernel);
    KJ_TRY(kj_cuda_check("cuModuleGetFunction", result));
    if (kj_cu.cuFuncGetParamInfo)
        KJ_TRY(check_parameters(launch));

    int max_block, static_bytes;
    KJ_TRY(KJ_CU(cuFuncGetAttribute, &max_block, CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK, launch->kernel));
    KJ_TRY(KJ_CU(cuFuncGetAttribute, &static_bytes, CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES, launch->kernel));
    *out = (kj_kernel_limits){.max_block = max_block, .static_shared_bytes = static_bytes};

    /* More than 48 KB needs opting into. Ask for all there is, since other steps may launch the same function. */
    enum { FREE_SHARED_BYTES = 48 * 1024 };
    if (step->shared_bytes <= FREE_SHARED_BYTES - static_bytes)
        return KJIT_OK;
    return KJ_CU(cuFuncSetAttribute, launch->kernel, CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES,
                 (int)program->device->facts.max_shared_bytes - static_bytes);
}

kjit_status kj_cuda_launch(kj_program *program, const kj_launch *launch, void *stream)
{
    const kj_step *step = launch->step;
    uint64_t values[KJ_MAX_LAUNCH_ARGS];
    void *parameters[KJ_MAX_LAUNCH_ARGS];
    for (size_t i = 0; i < step->args.count; i++) {
        const kj_operand *operand = &launch->operands[i];
        values[i] = step->args.items[i].kind == KJ_ARG_BUFFER ? kj_cuda_address(operand->memory) : operand->bits;
        parameters[i] = &values[i];
    }

    KJ_CUDA_TRY_ENTER(program->device);
    const size_t *grid = launch->grid;
    const int64_t *block = step->block;
    return KJ_CU(cuLaunchKernel, launch->kernel, (unsigned)grid[0], (unsigned)grid[1], (unsigned)grid[2],
                 (unsigned)block[0], (unsigned)block[1], (unsigned)block[2], (unsigned)step->shared_bytes, stream,
                 step->args.count ? parameters : NULL, NULL);
}
