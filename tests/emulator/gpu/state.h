/* The state of the cluster that is running, and what the files of the GPU ask of each other.
 * A launch without clusters has clusters of one block. */
#pragma once

#include "tests/emulator/gpu/fiber.h"
#include "tests/emulator/gpu/gpu.h"
#include "tests/emulator/gpu/instructions.h"

enum { EMU_BARRIERS = 16, EMU_MAX_MBARRIERS = 256, EMU_MAX_WGMMA_N = 256 };

typedef struct emu_thread emu_thread;
typedef struct emu_block emu_block;

/* Does one instruction for a whole warp. A lane that takes no part has null operands. */
typedef void emu_collective(void *const operands[EMU_WARP]);

typedef struct emu_copy {
    uint64_t group;
    char *to;
    const void *from;
    unsigned bytes, source_bytes;
} emu_copy;

/* A box of a tensor on its way to or from shared memory. */
typedef struct emu_transfer {
    emu_tensor_map map;
    int corner[3];
    char *shared;
    const struct emu_mbarrier *mbarrier; /* a load's */
    uint64_t group, checksum;            /* a store's */
} emu_transfer;

typedef struct emu_product {
    uint64_t group, checksum;
    emu_wgmma_form form;
} emu_product;

/* Registers that wgmma has taken, with the values that they will be given back. */
typedef struct emu_accumulator {
    uint64_t group;
    unsigned n;
    float *registers[EMU_WARP];
    float values[16][EMU_MAX_WGMMA_N];
} emu_accumulator;

typedef struct emu_warp {
    KJ_LIST(emu_product) products;
    KJ_LIST(emu_accumulator) accumulators;

    emu_thread *lanes;
    uint32_t gathered, exited; /* a bit for each lane */
    bool needs_all_lanes;      /* the instruction that they are gathered for does */
    unsigned registers;
    uint64_t wgmma_groups;
    bool is_wgmma_fenced;
} emu_warp;

struct emu_thread {
    emu_fiber fiber;
    KJ_LIST(emu_copy) copies;
    KJ_LIST(emu_transfer) stores;

    emu_block *block;
    emu_warp *warp;
    const emu_place *place;
    unsigned index, lane, polls;
    bool has_exited;

    /* It may run once `*counter` has reached `target`. */
    const uint64_t *counter;
    uint64_t target;
    const char *awaited;

    emu_collective *collective;
    void *operands;
    uint32_t mask;
    uint64_t collectives_done;

    unsigned votes; /* at the barrier that last released it */
    uint16_t proxy_fences;
    uint64_t copy_groups, store_groups;
};

typedef struct emu_barrier {
    uint64_t releases;
    unsigned arrived, count, votes;
} emu_barrier;

typedef struct emu_mbarrier {
    uint64_t changes, phase;
    unsigned count, pending;
    int64_t pending_bytes;
    const emu_thread *unfenced_by;

    /* These count the releases of the cluster's barrier, which make a block's doings known to the others. */
    uint64_t initialised_at, visited_at;
    uint64_t visited_phase; /* in which another block last arrived */
    bool is_visit_unseen;   /* no thread of its own block has seen that phase complete */
} emu_mbarrier;

/* Who last wrote two bytes of shared memory with an ordinary store, and after how many of its proxy fences. */
typedef struct emu_writer {
    uint16_t thread_plus_one, proxy_fences;
} emu_writer;

struct emu_block {
    emu_thread threads[EMU_MAX_BLOCK];
    emu_warp warps[EMU_MAX_BLOCK / EMU_WARP];
    emu_mbarrier mbarriers[EMU_MAX_MBARRIERS];
    KJ_LIST(emu_transfer) loads;

    unsigned rank, index[3], running_threads, mbarrier_count;
    emu_barrier barriers[EMU_BARRIERS];
    uint64_t registers_freed, registers_claimed;
};

typedef struct emu_cluster {
    const emu_launch *launch;
    unsigned size, block_threads, running_threads;
    emu_barrier barrier;
    uint64_t passes;   /* of the scheduler over the warps */
    uint64_t progress; /* grows with all that could end another thread's wait */
    emu_block blocks[EMU_MAX_CLUSTER];
} emu_cluster;

extern emu_cluster emu_gpu;
extern emu_thread *emu_self; /* the one that is running */

/* The lists above keep their room from launch to launch. */
extern kj_arena emu_lists;
#define EMU_PUSH(list, ...) EMU_NEED(KJ_PUSH(&emu_lists, list, __VA_ARGS__))

/* Removes the items for which `is_done`, an expression of `item`, is true. */
#define EMU_REMOVE_IF(item, list, is_done)                                                                             \
    do {                                                                                                               \
        size_t kept = 0;                                                                                               \
        KJ_EACH (item, list)                                                                                           \
            if (!(is_done))                                                                                            \
                (list).items[kept++] = *(item);                                                                        \
        (list).count = kept;                                                                                           \
    } while (0)

/* Whether a wait that leaves the latest `pending` of `committed` groups in flight covers `group`. */
static inline bool emu_is_awaited(uint64_t group, uint64_t committed, unsigned pending)
{
    return group + pending < committed;
}

/* ---- scheduler.c ---- */

/* Ends the launch with a sticky error. */
_Noreturn KJ_PRINTF(2) void emu_fault(CUresult result, const char *format, ...);
#define EMU_RULE(condition, ...) ((condition) ? (void)0 : emu_fault(CUDA_ERROR_ILLEGAL_INSTRUCTION, __VA_ARGS__))

/* Lets others run until `*counter` reaches `target`. `what` is for the report of a deadlock. */
void emu_wait(const uint64_t *counter, uint64_t target, const char *what);

/* Lets every other warp run as far as it can. */
void emu_give_way(void);

/* ---- access.c ---- */

void emu_reset_shared(const emu_block *block);

/* The bytes at a shared address of the running thread's block, which must all be in bounds. */
char *emu_shared(unsigned address, size_t bytes, size_t alignment_bytes);

/* The block of that rank, which must be running, and its copy of some bytes of the running thread's block. */
emu_block *emu_peer(unsigned rank);
char *emu_in_peer(const emu_block *peer, const char *shared);

void emu_check_global(const void *start, size_t bytes, size_t alignment_bytes);

/* TMA and wgmma reach shared memory through the async proxy, which sees an ordinary store only after a fence. */
void emu_note_store(const char *shared, size_t bytes);
void emu_note_async_store(const char *shared, size_t bytes);
void emu_check_fenced(const char *shared, size_t bytes, const char *reader);

/* Where a swizzle of rows of 32, 64 or 128 bytes puts the byte that would be at `address`: the number of its 16-byte
 * piece is XORed with the number of its 128-byte line. A width of 0 is no swizzle. */
static inline uintptr_t emu_swizzle(uintptr_t address, unsigned width_bytes)
{
    return width_bytes ? address ^ (address >> 3 & (width_bytes - 16)) : address;
}

/* ---- warp.c ---- */

/* Waits for the lanes of `mask` that have not exited; the last to come runs `collective` for all. */
void emu_gather(uint32_t mask, emu_collective *collective, void *operands);
/* The same for an `.aligned` instruction, which needs all 32. */
void emu_gather_all(emu_collective *collective, void *operands);

/* ---- numbers.c ---- */

/* Element `index` of an array of that type. */
double emu_element(emu_type type, const void *elements, unsigned index);
unsigned emu_type_bytes(emu_type type);

/* Rounds as tensor cores do, towards zero. */
float emu_round_sum(double sum);

/* ---- mbarrier.c and tma.c ---- */

emu_mbarrier *emu_find_mbarrier(emu_block *block, unsigned address);

/* Lands the oldest load that reports to `mbarrier`, and gives its size, or 0 if there is none. */
size_t emu_land_load(emu_block *block, const emu_mbarrier *mbarrier);

/* ---- What the exit of the running thread means to each part ---- */

void emu_leave_mbarriers(void);
void emu_leave_warp(void);
void emu_leave_barriers(void);
void emu_leave_tma(void);
