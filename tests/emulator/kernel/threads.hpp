/* CUDA's barriers, votes, shuffles, atomics and cached accesses. */
#pragma once

inline void __syncthreads() { emu_barrier_sync(0, 0, 0); }
inline int __syncthreads_count(int vote) { return emu_barrier_sync(0, 0, vote); }
inline int __syncthreads_or(int vote) { return __syncthreads_count(vote) != 0; }
inline int __syncthreads_and(int vote) { return !__syncthreads_or(!vote); }
inline void __syncwarp(unsigned mask = ~0u) { emu_warp_sync(mask); }

/* One thread runs at a time, so memory is always in order. */
inline void __threadfence() {}
inline void __threadfence_block() {}

inline void __nanosleep(unsigned) { emu_poll(); }
inline void __trap() { emu_trap(); }

inline size_t __cvta_generic_to_shared(const void *pointer) { return emu_shared_address(pointer); }
template <class T> inline T __ldg(const T *from) { return *from; }
template <class T> inline T __ldcg(const T *from) { return emu_poll(), *from; }
template <class T> inline T __ldcs(const T *from) { return *from; }
template <class T> inline void __stcg(T *to, T value) { *to = value; }
template <class T> inline void __stcs(T *to, T value) { *to = value; }

/* ---- Votes and shuffles ---- */

inline unsigned __ballot_sync(unsigned mask, int vote) { return emu_ballot(mask, vote); }
inline int __any_sync(unsigned mask, int vote) { return emu_ballot(mask, vote) != 0; }
inline int __all_sync(unsigned mask, int vote) { return !emu_ballot(mask, !vote); }

inline unsigned emu_lane() { return (threadIdx.x + blockDim.x * (threadIdx.y + blockDim.y * threadIdx.z)) % 32; }

template <class T> inline T emu_take(unsigned mask, T value, unsigned lane)
{
    union {
        unsigned long long bits;
        T value;
    } both = {0};
    both.value = value;
    both.bits = emu_shuffle(mask, both.bits, lane);
    return both.value;
}

template <class T> inline T __shfl_sync(unsigned mask, T value, int source, int width = 32)
{
    return emu_take(mask, value, emu_lane() / width * width + (unsigned)source % width);
}

template <class T> inline T __shfl_up_sync(unsigned mask, T value, unsigned delta, int width = 32)
{
    return emu_take(mask, value, emu_lane() - (emu_lane() % width >= delta ? delta : 0));
}

template <class T> inline T __shfl_down_sync(unsigned mask, T value, unsigned delta, int width = 32)
{
    return emu_take(mask, value, emu_lane() + (emu_lane() % width + delta < width ? delta : 0));
}

/* A lane may read from an earlier group of `width` lanes, but not from a later one. */
template <class T> inline T __shfl_xor_sync(unsigned mask, T value, int flipped, int width = 32)
{
    unsigned lane = emu_lane(), source = lane ^ flipped % 32;
    return emu_take(mask, value, source / width <= lane / width ? source : lane);
}

/* ---- Atomics ---- */

/* One that changes nothing may be a spin. */
template <class T> inline T emu_replace(T *address, T old, T updated)
{
    if (__builtin_memcmp(&old, &updated, sizeof old) == 0)
        emu_poll();
    else
        *address = updated;
    return old;
}

#define EMU_ATOMIC(name, update)                                                                                       \
    template <class T, class U> inline T name(T *address, U operand)                                                   \
    {                                                                                                                  \
        T old = *address, value = operand;                                                                             \
        return emu_replace<T>(address, old, update);                                                                   \
    }

EMU_ATOMIC(atomicAdd, old + value)
EMU_ATOMIC(atomicSub, old - value)
EMU_ATOMIC(atomicExch, value)
EMU_ATOMIC(atomicMin, min(old, value))
EMU_ATOMIC(atomicMax, max(old, value))
EMU_ATOMIC(atomicAnd, old & value)
EMU_ATOMIC(atomicOr, old | value)
EMU_ATOMIC(atomicXor, old ^ value)
EMU_ATOMIC(atomicInc, old >= value ? 0 : old + 1)
EMU_ATOMIC(atomicDec, old == 0 || old > value ? value : old - 1)

template <class T, class U, class V> inline T atomicCAS(T *address, U expected, V value)
{
    T old = *address;
    return emu_replace<T>(address, old, old == (T)expected ? value : old);
}
