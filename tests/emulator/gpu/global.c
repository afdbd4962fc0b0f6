/* Global memory: the allocations, each with a gap on both sides so that a stray access is not taken for a neighbour's.
 */
#include "tests/emulator/gpu/state.h"

#include <sys/mman.h>

enum { GAP_BYTES = (1 << 20) + 256 };

typedef struct allocation {
    char *start;
    size_t bytes;
    const emu_address_space *space;
} allocation;

static KJ_LIST(allocation) allocations;
const emu_address_space *emu_space;

static size_t mapped_bytes(size_t bytes)
{
    return GAP_BYTES + bytes + GAP_BYTES;
}

size_t emu_allocated_bytes(void)
{
    size_t bytes = 0;
    KJ_EACH (each, allocations)
        bytes += each->space->device == emu_space->device ? each->bytes : 0;
    return bytes;
}

void *emu_allocate(size_t bytes)
{
    if (bytes > EMU_MEMORY_BYTES - emu_allocated_bytes())
        return NULL;
    char *mapping =
        mmap(NULL, mapped_bytes(bytes), PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (mapping == MAP_FAILED)
        return NULL;
    EMU_PUSH(&allocations, (allocation){mapping + GAP_BYTES, bytes, emu_space});
    return memset(mapping + GAP_BYTES, EMU_POISON, bytes);
}

bool emu_release(const void *start)
{
    KJ_EACH (each, allocations)
        if (each->start == start && each->space == emu_space) {
            munmap(each->start - GAP_BYTES, mapped_bytes(each->bytes));
            *each = allocations.items[--allocations.count];
            return true;
        }
    return false;
}

void emu_release_all(void)
{
    for (size_t i = allocations.count; i-- > 0;)
        emu_release(allocations.items[i].start);
}

bool emu_is_global(const void *start, size_t bytes)
{
    KJ_EACH (each, allocations) {
        size_t offset_bytes = (uintptr_t)start - (uintptr_t)each->start;
        if (offset_bytes <= each->bytes)
            return each->space == emu_space && bytes <= each->bytes - offset_bytes;
    }
    return false;
}
