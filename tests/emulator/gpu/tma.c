/* The tensor memory accelerator: boxes of 3-D tensors, to and from shared memory.
 *
 * A load poisons its destination, and lands when a thread waits for its mbarrier. A store lands at its wait, and its
 * source must not change from its start until then. */
#include "tests/emulator/gpu/state.h"

#include <xxhash.h>

enum { PIECE_BYTES = 16 }; /* what a swizzle moves */

static size_t row_bytes(const emu_tensor_map *map)
{
    return (size_t)map->box[0] * map->element_bytes;
}

static size_t box_bytes(const emu_tensor_map *map)
{
    return row_bytes(map) * map->box[1] * map->box[2];
}

static emu_transfer describe(const void *map, int x, int y, int z, unsigned address)
{
    enum { MAP_ALIGNMENT_BYTES = 64, BOX_ALIGNMENT_BYTES = 128, SWIZZLE_ROWS = 8 };
    emu_transfer transfer = {.corner = {x, y, z}};
    const emu_tensor_map *own = &transfer.map;
    if ((uintptr_t)map % MAP_ALIGNMENT_BYTES)
        emu_misaligned(map, MAP_ALIGNMENT_BYTES);
    if (!emu_is_local(map))
        emu_check_global(map, sizeof(CUtensorMap), MAP_ALIGNMENT_BYTES);
    memcpy(&transfer.map, map, sizeof transfer.map);

    EMU_RULE(own->magic == EMU_TENSOR_MAP_MAGIC, "TMA is given something that is not a tensor map");
    EMU_RULE(own->rank == 3, "a 3-D copy is given a tensor map of rank %d", own->rank);
    EMU_RULE(x * own->element_bytes % PIECE_BYTES == 0, "a box starts at x = %d, which is not on a 16-byte boundary",
             x);
    EMU_RULE(!own->swizzle_bytes || row_bytes(own) == own->swizzle_bytes,
             "a box narrower than its swizzle is not modelled");
    size_t alignment_bytes = own->swizzle_bytes ? SWIZZLE_ROWS * own->swizzle_bytes : BOX_ALIGNMENT_BYTES;
    transfer.shared = emu_shared(address, box_bytes(own), alignment_bytes);
    return transfer;
}

/* Finds the piece that starts `offset_bytes` into the box, and gives how many of its bytes are inside the tensor. */
static size_t find_in_tensor(const emu_transfer *transfer, size_t offset_bytes, char **out)
{
    const emu_tensor_map *map = &transfer->map;
    size_t row = offset_bytes / row_bytes(map);
    size_t within[3] = {offset_bytes % row_bytes(map) / map->element_bytes, row % map->box[1], row / map->box[1]};
    uint64_t index[3];
    *out = map->base;
    for (int i = 0; i < 3; i++) {
        index[i] = (uint64_t)transfer->corner[i] + within[i];
        if (index[i] >= map->sizes[i])
            return 0;
        *out += index[i] * map->strides_bytes[i];
    }
    size_t bytes = (map->sizes[0] - index[0]) * map->element_bytes;
    bytes = bytes < PIECE_BYTES ? bytes : PIECE_BYTES;
    emu_check_global(*out, bytes, PIECE_BYTES);
    return bytes;
}

static void move_box(const emu_transfer *transfer, bool is_load)
{
    for (size_t offset_bytes = 0; offset_bytes < box_bytes(&transfer->map); offset_bytes += PIECE_BYTES) {
        char *global;
        char *shared = (char *)emu_swizzle((uintptr_t)transfer->shared + offset_bytes, transfer->map.swizzle_bytes);
        size_t bytes = find_in_tensor(transfer, offset_bytes, &global);
        if (is_load)
            memcpy(memset(shared, 0, PIECE_BYTES), global, bytes);
        else
            memcpy(global, shared, bytes);
    }
}

/* ---- Loads ---- */

static void start_load(emu_block *block, emu_transfer load, unsigned mbarrier_address)
{
    emu_mbarrier *mbarrier = emu_find_mbarrier(block, mbarrier_address);
    EMU_RULE(!mbarrier->unfenced_by, "TMA reports to an mbarrier whose init had no mbarrier_fence_init after it");
    mbarrier->changes++;
    load.mbarrier = mbarrier;
    load.shared = memset(emu_in_peer(block, load.shared), EMU_POISON, box_bytes(&load.map));
    emu_note_async_store(load.shared, box_bytes(&load.map));
    EMU_PUSH(&block->loads, load);
}

void emu_tma_load(unsigned to, const void *map, int x, int y, int z, unsigned mbarrier, unsigned rank_mask)
{
    emu_transfer load = describe(map, x, y, z, to);
    for (unsigned rank = 0; rank_mask; rank++, rank_mask >>= 1)
        if (rank_mask & 1)
            start_load(emu_peer(rank), load, mbarrier);
}

size_t emu_land_load(emu_block *block, const emu_mbarrier *mbarrier)
{
    KJ_EACH (load, block->loads)
        if (load->mbarrier == mbarrier) {
            size_t bytes = box_bytes(&load->map);
            move_box(load, true);
            EMU_REMOVE_IF(each, block->loads, each == load);
            return bytes;
        }
    return 0;
}

/* ---- Stores ---- */

static uint64_t checksum_of_source(const emu_transfer *store)
{
    return XXH3_64bits(store->shared, box_bytes(&store->map));
}

void emu_tma_store(const void *map, int x, int y, int z, unsigned from)
{
    EMU_RULE(x >= 0 && y >= 0 && z >= 0, "a TMA store starts at (%d, %d, %d), before the tensor", x, y, z);
    emu_transfer store = describe(map, x, y, z, from);
    emu_check_fenced(store.shared, box_bytes(&store.map), "a TMA store");
    store.group = emu_self->store_groups;
    store.checksum = checksum_of_source(&store);
    EMU_PUSH(&emu_self->stores, store);
}

void emu_tma_store_commit(void)
{
    emu_self->store_groups++;
}

static bool land_if_awaited(const emu_transfer *store, unsigned pending_groups)
{
    if (!emu_is_awaited(store->group, emu_self->store_groups, pending_groups))
        return false;
    EMU_RULE(checksum_of_source(store) == store->checksum, "shared memory changed while a TMA store was reading it");
    move_box(store, false);
    return true;
}

void emu_tma_store_wait(unsigned pending_groups)
{
    if (emu_self->stores.count)
        emu_give_way();
    EMU_REMOVE_IF(store, emu_self->stores, land_if_awaited(store, pending_groups));
}

void emu_leave_tma(void)
{
    const emu_block *block = emu_self->block;
    EMU_RULE(!emu_self->stores.count, "it exits without waiting for its TMA stores");
    EMU_RULE(block->running_threads || !block->loads.count, "the block exits without waiting for a TMA load");
}
