/* Shared memory, and the checks on all that a kernel reads and writes.
 *
 * Each block of the cluster has a window: 1 KiB that is not the kernel's, the image's static variables, a gap, and the
 * dynamic memory, aligned as the real GPU would have it. A shared address is an offset into the window, with the
 * block's rank in its top byte. */
#include "tests/emulator/gpu/state.h"

enum { WINDOW_BYTES = 1 << 20, STATIC_OFFSET_BYTES = 1024, RANK_SHIFT = 24 };

static _Alignas(1024) char windows[EMU_MAX_CLUSTER][WINDOW_BYTES];
static emu_writer writers[sizeof windows / 2];
static size_t dynamic_offset_bytes;

static size_t place_in_windows(const void *pointer)
{
    return (uintptr_t)pointer - (uintptr_t)windows;
}

static bool is_within(size_t offset_bytes, size_t bytes, size_t limit_bytes)
{
    return offset_bytes <= limit_bytes && bytes <= limit_bytes - offset_bytes;
}

static void check_aligned(uintptr_t address, size_t alignment_bytes)
{
    if (address % alignment_bytes)
        emu_fault(CUDA_ERROR_MISALIGNED_ADDRESS, "the address %#zx is not aligned to %zu bytes", (size_t)address,
                  alignment_bytes);
}

void emu_misaligned(const void *pointer, unsigned long alignment_bytes)
{
    check_aligned((uintptr_t)pointer, alignment_bytes);
    abort();
}

/* ---- Shared memory ---- */

void emu_reset_shared(const emu_block *block)
{
    const emu_launch *launch = emu_gpu.launch;
    dynamic_offset_bytes = emu_round_up(STATIC_OFFSET_BYTES + launch->image->static_shared_bytes, 1024) +
                           launch->dynamic_shared_offset_bytes % 1024;
    size_t bytes = dynamic_offset_bytes + launch->dynamic_shared_bytes;
    EMU_NEED(bytes <= WINDOW_BYTES);
    memset(windows[block->rank], EMU_POISON, bytes);
    emu_note_async_store(windows[block->rank], bytes);
}

static void check_shared(size_t offset_bytes, size_t bytes)
{
    const emu_launch *launch = emu_gpu.launch;
    if (!is_within(offset_bytes - dynamic_offset_bytes, bytes, launch->dynamic_shared_bytes) &&
        !is_within(offset_bytes - STATIC_OFFSET_BYTES, bytes, launch->image->static_shared_bytes))
        emu_fault(CUDA_ERROR_ILLEGAL_ADDRESS,
                  "%zu bytes at %zu are outside shared memory (%zu static bytes at %d, %u dynamic bytes at %zu)", bytes,
                  offset_bytes, launch->image->static_shared_bytes, STATIC_OFFSET_BYTES, launch->dynamic_shared_bytes,
                  dynamic_offset_bytes);
}

void *emu_shared_variable(unsigned long offset_bytes)
{
    bool is_dynamic = offset_bytes == emu_gpu.launch->image->static_shared_bytes;
    return windows[emu_self->block->rank] + (is_dynamic ? dynamic_offset_bytes : STATIC_OFFSET_BYTES + offset_bytes);
}

unsigned emu_shared_address(const void *pointer)
{
    size_t place = place_in_windows(pointer);
    if (place >= sizeof windows)
        emu_fault(CUDA_ERROR_INVALID_ADDRESS_SPACE, "%p does not point into shared memory", pointer);
    return (unsigned)(place / WINDOW_BYTES << RANK_SHIFT | place % WINDOW_BYTES);
}

char *emu_shared(unsigned address, size_t bytes, size_t alignment_bytes)
{
    size_t offset_bytes = address & ((1U << RANK_SHIFT) - 1);
    check_aligned(address, alignment_bytes);
    check_shared(offset_bytes, bytes);
    return windows[emu_self->block->rank] + offset_bytes;
}

emu_block *emu_peer(unsigned rank)
{
    if (rank >= emu_gpu.size)
        emu_fault(CUDA_ERROR_ILLEGAL_ADDRESS, "a cluster of %u has no block of rank %u", emu_gpu.size, rank);
    if (!emu_gpu.blocks[rank].running_threads)
        emu_fault(CUDA_ERROR_ILLEGAL_ADDRESS, "the block of rank %u has exited, and its shared memory is gone", rank);
    return &emu_gpu.blocks[rank];
}

char *emu_in_peer(const emu_block *peer, const char *shared)
{
    return windows[peer->rank] + place_in_windows(shared) % WINDOW_BYTES;
}

void *emu_cluster_pointer(const void *pointer, unsigned rank)
{
    return emu_in_peer(emu_peer(rank), emu_shared(emu_shared_address(pointer), 0, 1));
}

/* ---- The async proxy ---- */

void emu_note_store(const char *shared, size_t bytes)
{
    size_t place = place_in_windows(shared);
    if (emu_gpu.launch->has_async_proxy)
        for (size_t i = place / 2; i < (place + bytes + 1) / 2; i++)
            writers[i] = (emu_writer){(uint16_t)(emu_self->block->rank * EMU_MAX_BLOCK + emu_self->index + 1),
                                      emu_self->proxy_fences};
}

void emu_note_async_store(const char *shared, size_t bytes)
{
    if (emu_gpu.launch->has_async_proxy)
        memset(&writers[place_in_windows(shared) / 2], 0, (bytes + 1) / 2 * sizeof *writers);
}

void emu_check_fenced(const char *shared, size_t bytes, const char *reader)
{
    size_t place = place_in_windows(shared);
    for (size_t i = place / 2; i < (place + bytes) / 2; i++) {
        if (!writers[i].thread_plus_one)
            continue;
        unsigned id = writers[i].thread_plus_one - 1U;
        const emu_thread *writer = &emu_gpu.blocks[id / EMU_MAX_BLOCK].threads[id % EMU_MAX_BLOCK];
        EMU_RULE(writer->proxy_fences != writers[i].proxy_fences,
                 "%s reads what thread %u stored, and that thread has not called fence_async_proxy since", reader,
                 writer->index);
    }
}

void emu_fence_async_proxy(void)
{
    emu_self->proxy_fences++;
    emu_mbarrier_fence_init();
}

/* ---- Accesses through pointers ---- */

void emu_check_global(const void *start, size_t bytes, size_t alignment_bytes)
{
    const emu_image *image = emu_gpu.launch->image;
    check_aligned((uintptr_t)start, alignment_bytes);
    if (!emu_is_global(start, bytes) &&
        !is_within((uintptr_t)start - (uintptr_t)image->start, bytes, (size_t)(image->end - image->start)))
        emu_fault(CUDA_ERROR_ILLEGAL_ADDRESS, "%zu bytes at %p are outside every allocation", bytes, start);
}

void emu_check_read(const void *start, unsigned long bytes)
{
    size_t place = place_in_windows(start);
    if (place >= sizeof windows) {
        emu_check_global(start, bytes, 1);
        return;
    }
    emu_peer((unsigned)(place / WINDOW_BYTES));
    check_shared(place % WINDOW_BYTES, bytes);
}

void emu_check_write(const void *start, unsigned long bytes)
{
    emu_check_read(start, bytes);
    emu_gpu.progress++;
    if (place_in_windows(start) < sizeof windows)
        emu_note_store(start, bytes);
}
