/* The helpers that templates/dialect/ writes in PTX, and leaves out when KJ_EMULATED is defined. */
#pragma once

/* ---- cuda.kjh ---- */

inline float widen_f16(unsigned short x) { return emu_f16_to_f32(x); }
inline unsigned short narrow_f16(float x) { return emu_f32_to_f16(x); }
inline unsigned short narrow_bf16(float x) { return emu_f32_to_bf16(x); }

/* ---- sm75.kjh ---- */

template <int N> inline void ldmatrix(unsigned (&to)[N], unsigned row) { emu_ldmatrix(to, N, row, false); }
template <int N> inline void ldmatrix_trans(unsigned (&to)[N], unsigned row) { emu_ldmatrix(to, N, row, true); }

inline void mma_k8_f16(float (&c)[4], unsigned a0, unsigned a1, unsigned b)
{
    const unsigned a[] = {a0, a1};
    emu_mma(EMU_F16, 1, c, a, &b);
}

inline void barrier_sync(unsigned id, unsigned threads) { emu_barrier_sync(id, threads, 0); }
inline void barrier_arrive(unsigned id, unsigned threads) { emu_barrier_arrive(id, threads); }

/* ---- sm80.kjh ---- */

#define EMU_MMA(name, type, T)                                                                                         \
    inline void name(T (&c)[4], const unsigned (&a)[4], unsigned b0, unsigned b1)                                      \
    {                                                                                                                  \
        const unsigned b[] = {b0, b1};                                                                                 \
        emu_mma(type, 2, c, a, b);                                                                                     \
    }

#if __CUDA_ARCH__ >= 800
EMU_MMA(mma_f16, EMU_F16, float)
EMU_MMA(mma_bf16, EMU_BF16, float)
EMU_MMA(mma_tf32, EMU_TF32, float)
EMU_MMA(mma_i8, EMU_S8, int)

inline unsigned round_tf32(float x) { return isnan(x) ? 0x7fffe000 : (__float_as_uint(x) + 0x1000) >> 13 << 13; }
inline unsigned pack_f16(float low, float high) { return narrow_f16(low) | (unsigned)narrow_f16(high) << 16; }
inline unsigned pack_bf16(float low, float high) { return narrow_bf16(low) | (unsigned)narrow_bf16(high) << 16; }

template <int BYTES> inline void cp_async(unsigned to, const void *from, unsigned source_bytes = BYTES)
{
    emu_cp_async(to, from, BYTES, source_bytes);
}
inline void cp_async_commit() { emu_cp_async_commit(); }
template <int PENDING> inline void cp_async_wait() { emu_cp_async_wait(PENDING); }
#endif

/* ---- sm90.kjh ---- */

#if __CUDA_ARCH__ >= 900
inline unsigned cluster_rank() { return emu_where()->cluster_rank; }
inline void cluster_sync() { emu_cluster_sync(); }
inline void cluster_meet() { emu_cluster_sync(); }
template <class T> inline T *cluster_pointer(T *own, unsigned rank) { return (T *)emu_cluster_pointer(own, rank); }

inline void fence_async_proxy() { emu_fence_async_proxy(); }
inline void mbarrier_init(unsigned mbarrier, unsigned arrivals) { emu_mbarrier_init(mbarrier, arrivals); }
inline void mbarrier_fence_init() { emu_mbarrier_fence_init(); }
inline void mbarrier_arrive(unsigned mbarrier) { emu_mbarrier_arrive(mbarrier, cluster_rank(), 0); }
inline void mbarrier_arrive_at(unsigned mbarrier, unsigned rank) { emu_mbarrier_arrive(mbarrier, rank, 0); }
inline void mbarrier_arrive_expect(unsigned mbarrier, unsigned bytes)
{
    emu_mbarrier_arrive(mbarrier, cluster_rank(), bytes);
}
inline void mbarrier_wait(unsigned mbarrier, unsigned parity) { emu_mbarrier_wait(mbarrier, parity); }

struct tensor_map;
inline void tma_prefetch_map(const tensor_map &) {}
inline void tma_load_multicast(unsigned to, const tensor_map &map, int x, int y, int z, unsigned mbarrier,
                               unsigned short ranks)
{
    emu_tma_load(to, &map, x, y, z, mbarrier, ranks);
}
inline void tma_load(unsigned to, const tensor_map &map, int x, int y, int z, unsigned mbarrier)
{
    emu_tma_load(to, &map, x, y, z, mbarrier, 1u << cluster_rank());
}
inline void tma_store(const tensor_map &map, int x, int y, int z, unsigned from) { emu_tma_store(&map, x, y, z, from); }
inline void prefetch_l2(const void *address) { (void)*(const volatile char *)address; }
inline void tma_store_commit() { emu_tma_store_commit(); }
template <int PENDING> inline void tma_store_wait() { emu_tma_store_wait(PENDING); }

template <int N> inline void stmatrix(unsigned row, const unsigned (&from)[N]) { emu_stmatrix(from, N, row, false); }
template <int N> inline void stmatrix_trans(unsigned row, const unsigned (&from)[N])
{
    emu_stmatrix(from, N, row, true);
}

/* ---- wgmma.kjh ---- */

template <int COUNT> inline void lower_registers() { emu_set_registers(COUNT, false); }
template <int COUNT> inline void raise_registers() { emu_set_registers(COUNT, true); }

template <class Accumulators> inline void wgmma_fence(Accumulators &) { emu_wgmma_fence(); }
inline void wgmma_commit() { emu_wgmma_commit(); }
template <int PENDING, class Accumulators> inline void wgmma_wait(Accumulators &) { emu_wgmma_wait(PENDING); }

#define EMU_WGMMA(name, type)                                                                                          \
    template <int A_MAJOR, int B_MAJOR, int COUNT>                                                                     \
    inline void name(float (&d)[COUNT], unsigned long long a, unsigned long long b, bool accumulates)                  \
    {                                                                                                                  \
        const emu_wgmma_form form = {a, b, type, 2 * COUNT, A_MAJOR, B_MAJOR, accumulates};                            \
        emu_wgmma(d, &form);                                                                                           \
    }

EMU_WGMMA(wgmma_f16, EMU_F16)
EMU_WGMMA(wgmma_bf16, EMU_BF16)
#endif
