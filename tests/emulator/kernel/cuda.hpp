/* CUDA C++ for g++: this goes in front of each source. It includes no system header, so that it compiles quickly.
 *
 * Two features of the compiler are borrowed, and hooks.c answers the calls that they make:
 * - A __shared__ variable is thread-local, so the kernel asks where it is, and is given its block's copy.
 * - The sanitizers' instrumentation reports every access through a pointer, and every misaligned one. */
#pragma once

#define KJ_EMULATED 1
#define __CUDACC__ 1
#define __CUDACC_RTC__ 1

#define __global__
#define __device__
#define __host__
#define __constant__
#define __grid_constant__
#define __launch_bounds__(...)
#define __maxnreg__(...)
#define __cluster_dims__(...)
#define __forceinline__ inline
#define __noinline__
#define __shared__ thread_local
#define __align__(bytes) __attribute__((aligned(bytes)))
#define __builtin_assume(condition) ((void)0)

#define NULL 0

namespace std {}

typedef decltype(sizeof 0) size_t;
typedef decltype((char *)0 - (char *)0) ptrdiff_t;

extern "C" {
#include "tests/emulator/gpu/instructions.h"

int printf(const char *format, ...);
void *memcpy(void *to, const void *from, size_t bytes);
void *memset(void *to, int byte, size_t bytes);
}

/* ---- Vector types ---- */

#define EMU_VECTORS(name, T)                                                                                           \
    struct name##1 { T x; };                                                                                           \
    struct alignas(2 * sizeof(T)) name##2 { T x, y; };                                                                 \
    struct name##3 { T x, y, z; };                                                                                     \
    struct alignas(sizeof(T) < 4 ? 4 * sizeof(T) : 16) name##4 { T x, y, z, w; };                                      \
    inline name##2 make_##name##2(T x, T y) { return {x, y}; }                                                         \
    inline name##3 make_##name##3(T x, T y, T z) { return {x, y, z}; }                                                 \
    inline name##4 make_##name##4(T x, T y, T z, T w) { return {x, y, z, w}; }

EMU_VECTORS(char, signed char)
EMU_VECTORS(uchar, unsigned char)
EMU_VECTORS(short, short)
EMU_VECTORS(ushort, unsigned short)
EMU_VECTORS(int, int)
EMU_VECTORS(uint, unsigned)
EMU_VECTORS(longlong, long long)
EMU_VECTORS(ulonglong, unsigned long long)
EMU_VECTORS(float, float)
EMU_VECTORS(double, double)

/* ---- Where a thread is ---- */

#define threadIdx (*(const uint3 *)emu_where()->thread)
#define blockIdx (*(const uint3 *)emu_where()->block)
#define blockDim (*(const uint3 *)emu_where()->block_size)
#define gridDim (*(const uint3 *)emu_where()->grid_size)
constexpr int warpSize = 32;

#include "tests/emulator/kernel/math.hpp"
#include "tests/emulator/kernel/textures.hpp"
#include "tests/emulator/kernel/threads.hpp"

#include "tests/emulator/kernel/dialect.hpp"

/* ---- Calling a kernel with the arguments of a launch ---- */

template <size_t... Index> struct emu_indices {};

/* The arguments lie in the driver's memory, which the kernel itself may not read. */
template <class... Parameter, size_t... Index>
__attribute__((no_sanitize("thread"))) void emu_call(void (*kernel)(Parameter...), void *const *args,
                                                     emu_indices<Index...>)
{
    kernel(*static_cast<Parameter *>(args[Index])...);
}

template <class... Parameter> void emu_call(void (*kernel)(Parameter...), void *const *args)
{
    emu_call(kernel, args, emu_indices<__integer_pack(sizeof...(Parameter))...>());
}

/* Each takes a lowered name, and the expression that it stands for. */
#define EMU_ENTRY(name, ...) extern "C" void emu_enter_##name(void *const *emu_args) { emu_call(__VA_ARGS__, emu_args); }
#define EMU_VARIABLE(name, ...) extern "C" void *emu_find_##name() { return (void *)(__VA_ARGS__); }
