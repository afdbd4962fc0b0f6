/* CUDA's math functions and intrinsics, from the host's libm. The fast forms are as exact as the others. */
#pragma once

template <class To, class From> inline To emu_bits(From value) { return __builtin_bit_cast(To, value); }

#define EMU_LIBM_1(name)                                                                                               \
    extern "C" double name(double);                                                                                    \
    extern "C" float name##f(float);                                                                                   \
    inline float name(float x) { return name##f(x); }
#define EMU_LIBM_2(name)                                                                                               \
    extern "C" double name(double, double);                                                                            \
    extern "C" float name##f(float, float);                                                                            \
    inline float name(float x, float y) { return name##f(x, y); }

EMU_LIBM_1(acos) EMU_LIBM_1(asin) EMU_LIBM_1(atan) EMU_LIBM_1(cbrt) EMU_LIBM_1(ceil) EMU_LIBM_1(cos) EMU_LIBM_1(cosh)
EMU_LIBM_1(erf) EMU_LIBM_1(erfc) EMU_LIBM_1(exp) EMU_LIBM_1(exp10) EMU_LIBM_1(exp2) EMU_LIBM_1(expm1) EMU_LIBM_1(fabs)
EMU_LIBM_1(floor) EMU_LIBM_1(log) EMU_LIBM_1(log10) EMU_LIBM_1(log1p) EMU_LIBM_1(log2) EMU_LIBM_1(nearbyint)
EMU_LIBM_1(rint) EMU_LIBM_1(round) EMU_LIBM_1(sin) EMU_LIBM_1(sinh) EMU_LIBM_1(sqrt) EMU_LIBM_1(tan) EMU_LIBM_1(tanh)
EMU_LIBM_1(trunc)
EMU_LIBM_2(atan2) EMU_LIBM_2(copysign) EMU_LIBM_2(fmax) EMU_LIBM_2(fmin) EMU_LIBM_2(fmod) EMU_LIBM_2(hypot)
EMU_LIBM_2(pow)

extern "C" double fma(double, double, double);
extern "C" float fmaf(float, float, float);
inline float fma(float x, float y, float z) { return fmaf(x, y, z); }

inline double rsqrt(double x) { return 1 / sqrt(x); }
inline float rsqrtf(float x) { return 1 / sqrtf(x); }
inline float rsqrt(float x) { return rsqrtf(x); }

template <class T> inline bool isnan(T x) { return __builtin_isnan(x); }
template <class T> inline bool isinf(T x) { return __builtin_isinf(x); }
template <class T> inline bool isfinite(T x) { return __builtin_isfinite(x); }
template <class T> inline bool signbit(T x) { return __builtin_signbit(x); }

/* Given one NaN, min and max yield the other number. */
template <class A, class B> inline auto min(A a, B b) { return a < b || b != b ? a : b; }
template <class A, class B> inline auto max(A a, B b) { return a > b || b != b ? a : b; }
template <class T> inline T abs(T x) { return x > 0 ? x : 0 - x; }

inline float __expf(float x) { return expf(x); }
inline float __logf(float x) { return logf(x); }
inline float __log2f(float x) { return log2f(x); }
inline float __sinf(float x) { return sinf(x); }
inline float __cosf(float x) { return cosf(x); }
inline float __powf(float x, float y) { return powf(x, y); }
inline float __fdividef(float x, float y) { return x / y; }
inline float __frcp_rn(float x) { return 1 / x; }
inline float __fmaf_rn(float x, float y, float z) { return fmaf(x, y, z); }
inline float __saturatef(float x) { return min(max(x, 0.0f), 1.0f); }

inline int __float_as_int(float x) { return emu_bits<int>(x); }
inline unsigned __float_as_uint(float x) { return emu_bits<unsigned>(x); }
inline float __int_as_float(int x) { return emu_bits<float>(x); }
inline float __uint_as_float(unsigned x) { return emu_bits<float>(x); }
inline long long __double_as_longlong(double x) { return emu_bits<long long>(x); }
inline double __longlong_as_double(long long x) { return emu_bits<double>(x); }

inline int __popc(unsigned x) { return __builtin_popcount(x); }
inline int __clz(int x) { return x ? __builtin_clz(x) : 32; }
inline int __ffs(int x) { return __builtin_ffs(x); }
inline unsigned __umulhi(unsigned x, unsigned y) { return (unsigned long long)x * y >> 32; }

inline unsigned __byte_perm(unsigned x, unsigned y, unsigned selector)
{
    unsigned long long bytes = (unsigned long long)y << 32 | x;
    unsigned result = 0;
    for (int i = 0; i < 4; i++)
        result |= (bytes >> 8 * (selector >> 4 * i & 7) & 0xff) << 8 * i;
    return result;
}
