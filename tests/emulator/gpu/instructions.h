/* What a kernel that was compiled for the host calls. This header is C++ too, and includes nothing.
 * A call may let other threads run, and one that faults never returns.
 * templates/dialect/ has the contracts and the layouts of the instructions that its helpers stand for. */
#pragma once

/* ---- Threads ---- */

typedef struct emu_place {
    unsigned thread[3], block[3], block_size[3], grid_size[3];
    unsigned cluster_rank;
} emu_place;

/* On the calling thread's stack. */
__attribute__((const)) const emu_place *emu_where(void);

/* The thread has read something that it may be spinning on. */
void emu_poll(void);
__attribute__((noreturn)) void emu_trap(void);
void emu_set_registers(unsigned count, int is_increase);

/* ---- Memory ---- */

/* A thread's stack has this size and this alignment. CUDA allows half as much local memory. */
enum { EMU_STACK_BYTES = 1 << 20 };

static inline int emu_is_local(const void *pointer)
{
    return ((unsigned long)pointer ^ (unsigned long)__builtin_frame_address(0)) < EMU_STACK_BYTES;
}

/* For what is not local. */
void emu_check_read(const void *start, unsigned long bytes);
void emu_check_write(const void *start, unsigned long bytes);
__attribute__((noreturn)) void emu_misaligned(const void *pointer, unsigned long alignment_bytes);

/* The block's own copy of the __shared__ variable that has this offset in the image's thread-local segment. */
void *emu_shared_variable(unsigned long offset_bytes);
unsigned emu_shared_address(const void *pointer);
void *emu_cluster_pointer(const void *pointer, unsigned rank);
void emu_fence_async_proxy(void);

/* ---- Barriers ---- */

/* Gives how many of the threads came with a true `vote`. A `count` of 0 is all that are still running. */
unsigned emu_barrier_sync(unsigned id, unsigned count, int vote);
void emu_barrier_arrive(unsigned id, unsigned count);
void emu_cluster_sync(void);

void emu_mbarrier_init(unsigned address, unsigned count);
void emu_mbarrier_fence_init(void);
void emu_mbarrier_arrive(unsigned address, unsigned rank, unsigned expected_bytes);
void emu_mbarrier_wait(unsigned address, unsigned parity);

/* ---- Warps ---- */

void emu_warp_sync(unsigned mask);
unsigned emu_ballot(unsigned mask, int vote);
unsigned long long emu_shuffle(unsigned mask, unsigned long long bits, unsigned source_lane);

/* ---- Tensor cores ---- */

typedef enum emu_type { EMU_F16, EMU_BF16, EMU_TF32, EMU_S8 } emu_type;

float emu_f16_to_f32(unsigned short bits);
unsigned short emu_f32_to_f16(float value);
unsigned short emu_f32_to_bf16(float value);

void emu_ldmatrix(unsigned *registers, unsigned count, unsigned address, int is_transposed);
void emu_stmatrix(const unsigned *registers, unsigned count, unsigned address, int is_transposed);

/* `a` has 2 * `steps` registers and `b` has `steps`, where a step is 16 bytes along k. */
void emu_mma(emu_type type, unsigned steps, void *accumulators, const unsigned *a, const unsigned *b);

typedef struct emu_wgmma_form {
    unsigned long long a, b;
    emu_type type;
    unsigned n, is_a_mn_major, is_b_mn_major, accumulates;
} emu_wgmma_form;

void emu_wgmma(float *accumulators, const emu_wgmma_form *form);
void emu_wgmma_fence(void);
void emu_wgmma_commit(void);
void emu_wgmma_wait(unsigned pending_groups);

/* ---- Asynchronous copies ---- */

void emu_cp_async(unsigned to, const void *from, unsigned bytes, unsigned source_bytes);
void emu_cp_async_commit(void);
void emu_cp_async_wait(unsigned pending_groups);

void emu_tma_load(unsigned to, const void *map, int x, int y, int z, unsigned mbarrier, unsigned rank_mask);
void emu_tma_store(const void *map, int x, int y, int z, unsigned from);
void emu_tma_store_commit(void);
void emu_tma_store_wait(unsigned pending_groups);

/* ---- Textures ---- */

/* Gives four channels. A rank of 0 fetches from linear memory, by one index. */
void emu_texture_read(unsigned long long handle, unsigned rank, const double *coordinates, int wants_floats,
                      double *out);
