/* Shortcuts: where a run is one launch on `cpu`, all of it is worked out ahead but where its arrays lie. A shortcut
 * serves one thread at a time. */
#pragma once

#include "runtime/cpu/pool.h"
#include "runtime/runtime.h"

typedef struct kj_shortcut {
    kj_pool_kernel *kernel; /* null if there is no shortcut */
    kj_pool *pool;
    int64_t blocks;
    void *stack;        /* of its own, for a single block, as borrowing one takes longer than the least kernels do */
    uintptr_t low_bits; /* of a pointer, which must stay as they were */

    /* One for each word, up to the last that follows a caller's pointer: writing them in order is faster than
     * looking up which to write. */
    size_t mover_count;
    struct kj_mover {
        int pointer; /* negative if the word stays */
        uintptr_t bound, offset_bytes;
    } movers[KJ_MAX_LAUNCH_ARGS];
    kj_cpu_word words[KJ_MAX_LAUNCH_ARGS];
} kj_shortcut;

kjit_status kj_shortcut_open(const kj_device *device, kj_shortcut *out);
void kj_shortcut_close(kj_shortcut *shortcut);

/* Works out a run, or finds that it has no shortcut. `pointers` has, for each of the recipe's buffers, the place of its
 * base among those that kj_shortcut_move will be given, or -1 if it stays. Never allocates. */
void kj_shortcut_aim(kj_shortcut *shortcut, const kj_program *program, const kj_bindings *bindings, const int *pointers,
                     size_t align_bytes);

/* False if a pointer is null, or is not aligned as the one that was bound. */
static inline bool kj_shortcut_move(kj_shortcut *shortcut, const void *const *pointers)
{
    for (size_t i = 0, count = shortcut->mover_count; i < count; i++) {
        const struct kj_mover *each = &shortcut->movers[i];
        if (each->pointer < 0)
            continue;
        uintptr_t base = (uintptr_t)pointers[each->pointer];
        if (!base || (base ^ each->bound) & shortcut->low_bits)
            return false;
        shortcut->words[i] = base + each->offset_bytes;
    }
    return true;
}

static inline kjit_status kj_shortcut_run(kj_shortcut *shortcut)
{
    if (shortcut->blocks > 1)
        return kj_pool_run(shortcut->pool, shortcut->kernel, shortcut->words, shortcut->blocks);
    kj_stack_call(shortcut->words, 0, 1, shortcut->kernel->entry, shortcut->stack);
    return KJIT_OK;
}
