/* How many blocks of a kernel a multiprocessor holds at once. */
#include "tests/emulator/driver/driver.h"

#include <sys/param.h>

/* Each quarter of a multiprocessor has its own registers, and deals them to a warp 256 at a time. */
static size_t warps_that_fit(CUfunction function)
{
    enum { QUARTERS = 4, REGISTER_UNIT = 256 };
    size_t warp_registers = emu_round_up((size_t)function->registers * EMU_WARP, REGISTER_UNIT);
    return EMU_UNIT_REGISTERS / QUARTERS / warp_registers * QUARTERS;
}

int emu_threads_that_fit(CUfunction function)
{
    return (int)MIN(warps_that_fit(function) * EMU_WARP, EMU_MAX_BLOCK);
}

static size_t blocks_per_unit(CUfunction function, size_t threads, size_t dynamic_shared_bytes)
{
    if (threads > (size_t)function->launch_bound || dynamic_shared_bytes > (size_t)function->max_dynamic_shared_bytes)
        return 0;
    size_t warps = emu_round_up(threads, EMU_WARP) / EMU_WARP;
    size_t shared_bytes = dynamic_shared_bytes + (size_t)(function->static_shared_bytes + emu_reserved_shared_bytes());
    shared_bytes = emu_round_up(shared_bytes, emu_played->arch >= 80 ? 128 : 256);

    size_t blocks = MIN(warps_that_fit(function), (size_t)emu_played->unit_threads / EMU_WARP) / warps;
    if (shared_bytes)
        blocks = MIN(blocks, (size_t)emu_played->unit_shared_kib * 1024 / shared_bytes);
    return MIN(blocks, (size_t)emu_played->unit_blocks);
}

CUresult cuOccupancyMaxActiveBlocksPerMultiprocessor(int *numBlocks, CUfunction func, int blockSize,
                                                     size_t dynamicSMemSize)
{
    EMU_ENTER(EMU_CONTEXT);
    EMU_HANDLE(func, EMU_FUNCTION);
    EMU_VALID(blockSize > 0, "a block of %d threads", blockSize);
    *numBlocks = (int)blocks_per_unit(func, (size_t)blockSize, dynamicSMemSize);
    return CUDA_SUCCESS;
}

CUresult cuOccupancyMaxActiveClusters(int *numClusters, CUfunction func, const CUlaunchConfig *config)
{
    EMU_ENTER(EMU_CONTEXT);
    EMU_HANDLE(func, EMU_FUNCTION);
    unsigned cluster[3];
    size_t threads = emu_volume((unsigned[]){config->blockDimX, config->blockDimY, config->blockDimZ});
    EMU_VALID(threads, "a block of no threads");
    EMU_TRY(emu_choose_cluster(func, config, cluster));

    /* A real GPU has room for a cluster of any portable size, so round up. */
    size_t blocks = EMU_UNITS * blocks_per_unit(func, threads, config->sharedMemBytes);
    *numClusters = (int)MAX(blocks / emu_volume(cluster), blocks > 0);
    return CUDA_SUCCESS;
}
