/* The program's own kernels, for inside_cuda.c. */
extern "C" __global__ void fill(float *x)
{
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    x[i] = i % 7;
}

extern "C" __global__ void halve(float *x)
{
    x[blockIdx.x * blockDim.x + threadIdx.x] /= 2;
}
