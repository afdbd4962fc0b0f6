/* The ceiling of memory, on OpenMP's threads. Arrays are aligned to a line, and `count` is a multiple of two spans. */
#include <stddef.h>

/* Stores pass the cache by where they can, so that nothing moves but what is counted. */
#if defined __AVX512F__
#include <immintrin.h>
typedef __m512 vector;
#define STORE(to, value) _mm512_stream_ps((float *)(to), value)
#elif defined __AVX__
#include <immintrin.h>
typedef __m256 vector;
#define STORE(to, value) _mm256_stream_ps((float *)(to), value)
#else
typedef float vector __attribute__((vector_size(16)));
#define STORE(to, value) (*(to) = (value))
#endif

#define EXPORTED __attribute__((visibility("default")))

enum {
    LANES = sizeof(vector) / sizeof(float),
    SPAN = 1024, /* vectors. A thread reads two spans at once, since one leaves the prefetcher short of work */
};

EXPORTED void bench_copy(const vector *x, vector *out, size_t count);
EXPORTED void bench_triad(const vector *x, const vector *y, vector *out, size_t count);
EXPORTED void bench_read(const vector *x, float *out, size_t count);

void bench_copy(const vector *x, vector *out, size_t count)
{
#pragma omp parallel for
    for (size_t i = 0; i < count / LANES; i++)
        STORE(&out[i], x[i]);
}

void bench_triad(const vector *x, const vector *y, vector *out, size_t count)
{
#pragma omp parallel for
    for (size_t i = 0; i < count / LANES; i++)
        STORE(&out[i], 3 * x[i] + y[i]);
}

void bench_read(const vector *x, float *out, size_t count)
{
    double total = 0;
#pragma omp parallel for reduction(+ : total)
    for (size_t start = 0; start < count / LANES; start += 2 * (size_t)SPAN) {
        vector sum = {0};
        for (size_t i = start; i < start + SPAN; i++)
            sum += x[i] + x[SPAN + i];
        for (int lane = 0; lane < LANES; lane++)
            total += sum[lane];
    }
    *out = (float)total;
}
