/* Small kernels of plain CUDA. */
#pragma kjit include "mistakes.h"
#pragma kjit include "../../../templates/dialect/sm75.kjh"

/* Each block of 64 writes, twice over, the numbers of the threads 32 away. */
KERNEL(64) swap_warps(int *out, int mistake)
{
    __shared__ int numbers[64];
    for (int round = 0; round < 2; round++) {
        int index = (blockIdx.x * 2 + round) * 64 + threadIdx.x;
        numbers[threadIdx.x] = index;
        if (mistake != DROPS_BARRIER)
            __syncthreads();
        out[index] = numbers[threadIdx.x ^ 32];
        if (mistake != DROPS_SECOND_BARRIER)
            __syncthreads();
    }
}

extern "C" __global__ void locate(int *out, char first, double second)
{
    int block = blockIdx.x + gridDim.x * (blockIdx.y + gridDim.y * blockIdx.z);
    int thread = threadIdx.x + blockDim.x * (threadIdx.y + blockDim.y * threadIdx.z);
    int index = block * blockDim.x * blockDim.y * blockDim.z + thread;
    out[index] = index * first + (int)second;
}

/* Static memory, then two names for the dynamic memory. Writes what each holds before and after the stores. */
KERNEL(1) use_shared(int *out)
{
    __shared__ volatile int fixed[10];
    extern __shared__ volatile int dynamic[];
    extern __shared__ volatile short halves[];
    out += 4 * blockIdx.x;
    out[0] = fixed[9] & dynamic[0];
    fixed[9] = 1;
    dynamic[0] = 0x30002;
    out[1] = fixed[9];
    out[2] = halves[0];
    out[3] = halves[1];
}

KERNEL(64) exchange(int *out)
{
    int t = threadIdx.x;
    out[t] = __shfl_sync(~0u, t, 3, 8);
    out[64 + t] = __shfl_up_sync(~0u, t, 2, 16);
    out[128 + t] = __shfl_down_sync(~0u, t, 5);
    out[192 + t] = (int)__shfl_xor_sync(~0u, (double)t, 9);
    out[256 + t] = t % 2 ? __ballot_sync(0xaaaaaaaa, t % 32 < 8) : __all_sync(0x55555555, t < 40);
    out[320 + t] = __syncthreads_count(t % 3 == 0);
}

/* A value passes down three warps, first through a named barrier and then through a flag. */
KERNEL(96) hand_over(int *total)
{
    __shared__ volatile int value, flag;
    int warp = threadIdx.x / 32;
    flag = 0;
    __syncthreads();
    if (warp == 2) {
        value = 7;
        barrier_arrive(1, 64);
    } else if (warp == 1) {
        barrier_sync(1, 64);
        flag = value + 1;
    } else {
        while (!flag) {
        }
        atomicAdd(total, flag);
    }
}

KERNEL(64) misbehave(float *four_hundred, int mistake)
{
    extern __shared__ __align__(16) float sixty_four[];
    int t = threadIdx.x;
    if (mistake == READS_PAST_END)
        four_hundred[t] = four_hundred[337 + t];
    if (mistake == WRITES_BEFORE_START)
        four_hundred[t - 1] = 0;
    if (mistake == OVERRUNS_SHARED)
        sixty_four[t + 1] = 0;
    if (mistake == MISALIGNS_VECTOR)
        four_hundred[t] = ((const float4 *)(four_hundred + 2))[t].x;
    if (mistake == MISALIGNS_SHARED_VECTOR)
        *(uint2 *)(sixty_four + 1) = *(const uint2 *)four_hundred;
    if (mistake == SPLITS_BARRIER)
        barrier_sync(1 + t / 32, 64);
    if (mistake == SPINS_FOR_NOTHING)
        while (atomicCAS((int *)four_hundred, 5, 6) != 5) {
        }
    if (mistake == TRAPS)
        __trap();
}

/* The compiler must keep this array in local memory. */
KERNEL(32) index_locally(float *data, int index)
{
    float own[100];
    NO_UNROLL for (int i = 0; i < 100; i++)
        own[i] = data[i];
    data[0] = own[index];
}

/* And this one in registers. */
extern "C" __global__ void hoard_registers(float *data, int rounds)
{
    float held[100];
    UNROLL for (int i = 0; i < 100; i++)
        held[i] = data[i];
    NO_UNROLL while (rounds--)
        UNROLL for (int i = 0; i < 100; i++)
            held[i] *= held[(i + 1) % 100];
    UNROLL for (int i = 0; i < 100; i++)
        data[i] = held[i];
}
