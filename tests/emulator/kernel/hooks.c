/* Linked last into each kernel library, to answer the calls that g++ puts in for its sanitizers and for thread-local
 * variables. The names are g++'s, and are hidden here so that they never meet the real ones. */
#include "tests/emulator/gpu/instructions.h"

/* NOLINTBEGIN(bugprone-reserved-identifier) */

#define HOOK(name, ...)                                                                                                \
    void name(__VA_ARGS__);                                                                                            \
    void name(__VA_ARGS__)

/* The driver finds the library's segments from this, */
__attribute__((visibility("default"))) const char emu_hooks;
/* and makes each `extern __shared__` array an alias of this, which follows all the static ones. */
__attribute__((visibility("default"))) _Thread_local char emu_dynamic_shared;

typedef struct tls_index {
    unsigned long module, offset_bytes;
} tls_index;

void *__tls_get_addr(const tls_index *index);
void *__tls_get_addr(const tls_index *index)
{
    return emu_shared_variable(index->offset_bytes);
}

HOOK(__tsan_init, void)
{
}

HOOK(__tsan_read_range, const void *start, unsigned long bytes)
{
    if (!emu_is_local(start))
        emu_check_read(start, bytes);
}

HOOK(__tsan_write_range, const void *start, unsigned long bytes)
{
    if (!emu_is_local(start))
        emu_check_write(start, bytes);
}

#define ACCESS_HOOKS(bytes)                                                                                            \
    HOOK(__tsan_read##bytes, const void *start)                                                                        \
    {                                                                                                                  \
        __tsan_read_range(start, bytes);                                                                               \
    }                                                                                                                  \
    HOOK(__tsan_write##bytes, const void *start)                                                                       \
    {                                                                                                                  \
        __tsan_write_range(start, bytes);                                                                              \
    }                                                                                                                  \
    HOOK(__tsan_volatile_read##bytes, const void *start)                                                               \
    {                                                                                                                  \
        emu_poll();                                                                                                    \
        __tsan_read_range(start, bytes);                                                                               \
    }                                                                                                                  \
    HOOK(__tsan_volatile_write##bytes, const void *start)                                                              \
    {                                                                                                                  \
        __tsan_write_range(start, bytes);                                                                              \
    }

ACCESS_HOOKS(1)
ACCESS_HOOKS(2)
ACCESS_HOOKS(4)
ACCESS_HOOKS(8)
ACCESS_HOOKS(16)

typedef struct type_mismatch {
    const char *file;
    unsigned line, column;
    const void *type;
    unsigned char log_alignment;
} type_mismatch;

HOOK(__ubsan_handle_type_mismatch_v1, const type_mismatch *mismatch, const void *pointer)
{
    emu_misaligned(pointer, 1UL << mismatch->log_alignment);
}

/* NOLINTEND(bugprone-reserved-identifier) */
