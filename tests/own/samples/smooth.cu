// A whole CUDA program, which nvcc builds as it stands: y[i] = 0 * x[i - 1] + 1 * x[i] + 2 * x[i + 1].
#pragma kjit op smooth
#pragma kjit size n = 24
#pragma kjit in x: f32[n]
#pragma kjit out y: f32[n]
#pragma kjit workspace taps: f32[3]
#pragma kjit tune BLOCK_SIZE = [4, 8] default 8
#pragma kjit tune PER_THREAD = [1, 2] default 2
#pragma kjit tune UNROLL = [0, 3]
#pragma kjit path 'include'
#pragma kjit flag '-O3'

#include <cuda_runtime.h>
#include <stdio.h>

#include <cfloat>
#include <cmath>
#include <vector>

#include "edges.cuh"
#include <tile.h>

constexpr int UNROLL = 1;

namespace filters {

__constant__ float d_taps[9];

template <typename T, int BLOCK_SIZE>
__global__ void smooth(const T *x, T *y, uint n)
{
    extern __shared__ T tile[];
    const int first = blockIdx.x * TILE;
    for (int i = threadIdx.x; i < TILE + 2; i += BLOCK_SIZE)
        tile[i] = x[clamped(first + i - 1, n)];
    __syncthreads();

    for (int i = threadIdx.x; i < TILE && first + i < n; i += BLOCK_SIZE) {
        T sum = 0;
#pragma unroll UNROLL
        for (int k = 0; k < 3; k++)
            sum += d_taps[k] * tile[i + k];
        y[first + i] = std::fmin(sum, FLT_MAX);
    }
}

} // namespace filters

static __global__ void make_taps(float *taps)
{
    taps[threadIdx.x] = threadIdx.x;
}

#pragma kjit host
int main()
{
    const int n = 24, BLOCK_SIZE = 16;
    std::vector<float> host(n, 1);
    float *x, *y, *taps;
    cudaMalloc(&x, n * sizeof *x);
    cudaMalloc(&y, n * sizeof *y);
    cudaMalloc(&taps, 3 * sizeof *taps);
    cudaMemcpy(x, host.data(), n * sizeof *x, cudaMemcpyHostToDevice);

#pragma kjit launch make_taps(taps) grid(1) block(3)
    make_taps<<<1, 3>>>(taps);
#pragma kjit symbol 'filters::d_taps' = taps
    cudaMemcpyToSymbol(filters::d_taps, taps, 3 * sizeof *taps, 0, cudaMemcpyDeviceToDevice);
#pragma kjit launch 'filters::smooth<float, BLOCK_SIZE>'(x, y, u32(n)) grid(cdiv(n, BLOCK_SIZE * PER_THREAD)) \
                    block(BLOCK_SIZE) shared(4 * (BLOCK_SIZE * PER_THREAD + 2))
    filters::smooth<float, BLOCK_SIZE><<<(n + TILE - 1) / TILE, BLOCK_SIZE, (TILE + 2) * sizeof *x>>>(x, y, n);

    cudaMemcpy(host.data(), y, n * sizeof *y, cudaMemcpyDeviceToHost);
    printf("${y[0]} is %g\n", host[0]);
}
#pragma kjit end
