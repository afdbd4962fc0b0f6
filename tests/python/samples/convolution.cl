__kernel void convolution(__global float *output, __global const float *input)
{
    int i = get_global_id(1) * 8 + get_global_id(0);
    output[i] = input[i] + input[(i + 1) % 64];
}
