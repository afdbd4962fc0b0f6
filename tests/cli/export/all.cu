/* Takes every kind of step and argument that CUDA has, but for those of sm_90. */
#pragma kjit op all
#pragma kjit size n
#pragma kjit in x: f32[1, n]
#pragma kjit in w: f32[1, 64]
#pragma kjit in picks: i32[n] fill(int(random * 64))
#pragma kjit out y: f32[1, n]
#pragma kjit scalar gain: f32 = 0.75 also 2
#pragma kjit scalar shift: i32 = 3
#pragma kjit prepare if 'w' in constant
#pragma kjit workspace squares: f32[8, 8]
#pragma kjit launch square(w, squares) grid(1) block(64)
#pragma kjit symbol 'own::weights' = w
#pragma kjit end
#pragma kjit workspace sums: f32[n + 32]
#pragma kjit zero sums
#pragma kjit zero y
#pragma kjit symbol 'own::given' = struct(i16(-shift // 2), f32(gain * sqrt(2)), i32(n))
#pragma kjit launch 'own::gather<8>'(struct(i8(1), x, texture(w) dims(64)), picks, texture(squares) filter('linear'), sums + 32) \
                    grid(cdiv(n, 8)) block(8)
#pragma kjit launch 'own::finish'(sums + 32, y) grid(cdiv(n, 8)) block(8) shared(50000)
__global__ void square(const float *w, float *squares)
{
    squares[threadIdx.x] = w[threadIdx.x] * w[threadIdx.x];
}

namespace own {
struct view {
    char sign;
    const float *x;
    cudaTextureObject_t w;
};

__constant__ float weights[64];
__constant__ struct settings {
    short shift;
    float gain;
    int n;
} given;

template <int BLOCK> __global__ void gather(view in, const int *picks, cudaTextureObject_t squares, float *sums)
{
    int i = blockIdx.x * BLOCK + threadIdx.x;
    if (i < given.n)
        sums[i] += in.sign * in.x[i] + tex2D<float>(squares, picks[i] % 8 + 0.75f, picks[i] / 8) + weights[picks[i]] -
                   tex1Dfetch<float>(in.w, i % 64);
}

__global__ void finish(const float *sums, float *y)
{
    extern __shared__ float near[];
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    near[12400 + threadIdx.x] = i < given.n ? sums[i] : 0;
    __syncthreads();
    if (i < given.n)
        y[i] += given.gain * near[12400 + (threadIdx.x ^ 1)] + given.shift;
}
}
