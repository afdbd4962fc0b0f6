/* Barriers in shared memory. The state is kept in the block, and the barrier's 8 bytes only say where, so that a
 * barrier that was overwritten or never initialised is noticed. */
#include "tests/emulator/gpu/state.h"

enum { MAX_COUNT = (1 << 20) - 1 };

static const uint64_t FIRST_LABEL = 0x6d62617272696500;

static uint64_t *label_at(const emu_block *block, unsigned address)
{
    return (uint64_t *)emu_in_peer(block, emu_shared(address, sizeof(uint64_t), sizeof(uint64_t)));
}

emu_mbarrier *emu_find_mbarrier(emu_block *block, unsigned address)
{
    uint64_t index = *label_at(block, address) - FIRST_LABEL;
    EMU_RULE(index < block->mbarrier_count, "the mbarrier at %#x of rank %u is not initialised", address, block->rank);
    emu_mbarrier *mbarrier = &block->mbarriers[index];
    EMU_RULE(block == emu_self->block || mbarrier->initialised_at < emu_gpu.barrier.releases,
             "the mbarrier at %#x of rank %u may be not initialised yet: the cluster has not met since", address,
             block->rank);
    return mbarrier;
}

void emu_mbarrier_init(unsigned address, unsigned count)
{
    emu_block *block = emu_self->block;
    EMU_RULE(count >= 1 && count <= MAX_COUNT, "an mbarrier cannot count %u arrivals", count);
    EMU_RULE(block->mbarrier_count < EMU_MAX_MBARRIERS, "only %d mbarriers are modelled", EMU_MAX_MBARRIERS);
    *label_at(block, address) = FIRST_LABEL + block->mbarrier_count;
    block->mbarriers[block->mbarrier_count++] = (emu_mbarrier){
        .count = count, .pending = count, .unfenced_by = emu_self, .initialised_at = emu_gpu.barrier.releases};
}

void emu_mbarrier_fence_init(void)
{
    emu_block *block = emu_self->block;
    for (unsigned i = 0; i < block->mbarrier_count; i++)
        if (block->mbarriers[i].unfenced_by == emu_self)
            block->mbarriers[i].unfenced_by = NULL;
}

static void note_change(emu_mbarrier *mbarrier)
{
    mbarrier->changes++;
    if (!mbarrier->pending && !mbarrier->pending_bytes) {
        mbarrier->pending = mbarrier->count;
        mbarrier->phase++;
    }
}

void emu_mbarrier_arrive(unsigned address, unsigned rank, unsigned expected_bytes)
{
    emu_mbarrier *mbarrier = emu_find_mbarrier(emu_peer(rank), address);
    EMU_RULE(mbarrier->pending, "the mbarrier at %#x has had all %u arrivals of its phase", address, mbarrier->count);
    if (rank != emu_self->block->rank) {
        mbarrier->visited_at = emu_gpu.barrier.releases;
        mbarrier->visited_phase = mbarrier->phase;
        mbarrier->is_visit_unseen = true;
    }
    mbarrier->pending--;
    mbarrier->pending_bytes += expected_bytes;
    EMU_RULE(mbarrier->pending_bytes <= MAX_COUNT, "an mbarrier can expect at most %d bytes", MAX_COUNT);
    note_change(mbarrier);
}

/* Loads land only here, one at a time, and only while nothing else keeps the phase from completing. */
void emu_mbarrier_wait(unsigned address, unsigned parity)
{
    EMU_RULE(parity <= 1, "a parity is 0 or 1, not %u", parity);
    emu_mbarrier *mbarrier = emu_find_mbarrier(emu_self->block, address);
    while (mbarrier->phase % 2 == parity) {
        size_t landed_bytes = mbarrier->pending ? 0 : emu_land_load(emu_self->block, mbarrier);
        if (landed_bytes) {
            mbarrier->pending_bytes -= (int64_t)landed_bytes;
            note_change(mbarrier);
        } else {
            emu_wait(&mbarrier->changes, mbarrier->changes + 1,
                     mbarrier->pending ? "an mbarrier's arrivals" : "the bytes that an mbarrier expects");
        }
    }
    mbarrier->is_visit_unseen &= mbarrier->visited_phase == mbarrier->phase;
}

void emu_leave_mbarriers(void)
{
    const emu_block *block = emu_self->block;
    for (unsigned i = 0; !block->running_threads && i < block->mbarrier_count; i++)
        EMU_RULE(!block->mbarriers[i].is_visit_unseen || block->mbarriers[i].visited_at < emu_gpu.barrier.releases,
                 "the block exits, and nothing ensures that another has finished arriving at its mbarrier");
}
