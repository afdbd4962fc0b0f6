/* The 16 barriers of a block, of which __syncthreads is the first, and the barrier of the cluster. */
#include "tests/emulator/gpu/state.h"

static void release_if_full(emu_barrier *barrier, unsigned running_threads, emu_block *voters)
{
    if (!barrier->arrived || barrier->arrived < (barrier->count ? barrier->count : running_threads))
        return;
    for (unsigned i = 0; voters && barrier->votes && i < emu_gpu.block_threads; i++)
        voters->threads[i].votes = barrier->votes;
    *barrier = (emu_barrier){.releases = barrier->releases + 1};
}

/* Gives the number of the release that this arrival counts towards. */
static uint64_t arrive(unsigned id, unsigned count, int vote)
{
    emu_block *block = emu_self->block;
    EMU_RULE(id < EMU_BARRIERS, "a block has no barrier %u", id);
    EMU_RULE(count % EMU_WARP == 0, "barrier %u counts %u threads, which is not whole warps", id, count);
    emu_barrier *barrier = &block->barriers[id];
    EMU_RULE(!barrier->arrived || barrier->count == count, "barrier %u counts both %u threads and %u (0 is all)", id,
             barrier->count, count);

    uint64_t release = barrier->releases + 1;
    barrier->count = count;
    barrier->arrived++;
    barrier->votes += vote != 0;
    release_if_full(barrier, block->running_threads, block);
    return release;
}

/* Hardware counts whole warps, so no lane may arrive twice before another has arrived once. */
void emu_barrier_arrive(unsigned id, unsigned count)
{
    emu_warp_sync(UINT32_MAX);
    arrive(id, count, 0);
}

unsigned emu_barrier_sync(unsigned id, unsigned count, int vote)
{
    emu_self->votes = 0;
    uint64_t release = arrive(id, count, vote);
    emu_wait(&emu_self->block->barriers[id].releases, release, count ? "a named barrier" : "__syncthreads");
    return emu_self->votes;
}

void emu_cluster_sync(void)
{
    uint64_t release = emu_gpu.barrier.releases + 1;
    emu_gpu.barrier.arrived++;
    release_if_full(&emu_gpu.barrier, emu_gpu.running_threads, NULL);
    emu_wait(&emu_gpu.barrier.releases, release, "the cluster's barrier");
}

void emu_leave_barriers(void)
{
    emu_block *block = emu_self->block;
    release_if_full(&block->barriers[0], block->running_threads, block);
    release_if_full(&emu_gpu.barrier, emu_gpu.running_threads, NULL);
}
