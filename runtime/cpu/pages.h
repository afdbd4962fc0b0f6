/* Memory for the arrays that kernels work on. */
#pragma once

#include <stdint.h>
#include <stdlib.h>
#include <sys/mman.h>

/* Null if there is none; `free` takes it. A large block asks for huge pages, which are quicker to fault in and spare a
 * kernel most misses of the TLB. Its start is not moved to one, or all large arrays would share their cache sets. */
static inline void *kj_allocate_array(size_t align_bytes, size_t bytes)
{
    const size_t huge_bytes = (size_t)2 << 20;
    void *block;
    if (posix_memalign(&block, align_bytes, bytes) != 0)
        return NULL;
    size_t skipped_bytes = -(uintptr_t)block % huge_bytes;
    if (bytes >= skipped_bytes + huge_bytes)
        madvise((char *)block + skipped_bytes, (bytes - skipped_bytes) / huge_bytes * huge_bytes, MADV_HUGEPAGE);
    return block;
}
