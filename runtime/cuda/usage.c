/* What a compiled CUDA kernel takes of a multiprocessor. */
#include "runtime/cuda/common.h"

kjit_status kj_cuda_usage(kj_program *program, const kj_launch *launch, kj_usage *out)
{
    const kj_step *step = launch->step;
    int threads = (int)(step->block[0] * step->block[1] * step->block[2]), registers, local_bytes, blocks;
    int unit_threads;
    CUdevice id;
    KJ_CUDA_TRY_ENTER(program->device);
    KJ_TRY(KJ_CU(cuCtxGetDevice, &id));
    KJ_TRY(KJ_CU(cuDeviceGetAttribute, &unit_threads, CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_MULTIPROCESSOR, id));
    KJ_TRY(KJ_CU(cuFuncGetAttribute, &registers, CU_FUNC_ATTRIBUTE_NUM_REGS, launch->kernel));
    KJ_TRY(KJ_CU(cuFuncGetAttribute, &local_bytes, CU_FUNC_ATTRIBUTE_LOCAL_SIZE_BYTES, launch->kernel));
    KJ_TRY(KJ_CU(cuOccupancyMaxActiveBlocksPerMultiprocessor, &blocks, launch->kernel, threads,
                 (size_t)step->shared_bytes));
    *out = (kj_usage){
        .kernel = step->kernel,
        .threads = threads,
        .registers = registers,
        .local_bytes = local_bytes,
        .shared_bytes = launch->static_shared_bytes + step->shared_bytes,
        .resident_blocks = blocks,
        .unit_threads = unit_threads,
    };
    return KJIT_OK;
}
