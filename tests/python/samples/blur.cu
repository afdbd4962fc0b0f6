#pragma kjit op blur
#pragma kjit size n
#pragma kjit in image: f32[n]
#pragma kjit out out: f32[n]
#pragma kjit tune BLOCK = [64, 128]
#pragma kjit launch blur(image, out, i32(n)) grid(cdiv(n, BLOCK)) block(BLOCK)
extern "C" __global__ void blur(const float *image, float *out, int n)
{
    int i = blockIdx.x * BLOCK + threadIdx.x;
    if (i < n)
        out[i] = (image[max(i - 1, 0)] + image[i]) / 2;
}
