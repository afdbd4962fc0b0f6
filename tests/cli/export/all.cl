/* Takes every kind of step and argument that OpenCL has. */
#pragma kjit op all
#pragma kjit size n
#pragma kjit in x: f32[1, n]
#pragma kjit in w: f32[1, 64]
#pragma kjit in picks: i32[n] fill(int(random * 64))
#pragma kjit out y: f32[1, n]
#pragma kjit scalar gain: f32 = 0.75 also 2
#pragma kjit scalar shift: i32 = 3
#pragma kjit prepare if 'w' in constant
#pragma kjit workspace squares: f32[64]
#pragma kjit launch square(w, squares) grid(1) block(64)
#pragma kjit end
#pragma kjit workspace sums: f32[n + 32]
#pragma kjit zero sums
#pragma kjit zero y
#pragma kjit launch gather(x, picks, texture(squares), sampler() filter('linear'), sums + 32, i32(n)) \
                    grid(cdiv(n, 8)) block(8)
#pragma kjit launch finish(sums + 32, y, local(4 * (8 + shift)), struct(i16(-shift // 2), f32(gain * sqrt(2)), i32(n))) \
                    grid(cdiv(n, 8)) block(8)
typedef struct {
    short shift;
    float gain;
    int n;
} settings;

__kernel void square(__global const float *w, __global float *squares)
{
    squares[get_global_id(0)] = w[get_global_id(0)] * w[get_global_id(0)];
}

__kernel void gather(__global const float *x, __global const int *picks, __read_only image1d_t squares, sampler_t near,
                     __global float *sums, int n)
{
    int i = get_global_id(0);
    if (i < n)
        sums[i] += x[i] + read_imagef(squares, near, picks[i] + 0.75f).x;
}

__kernel void finish(__global const float *sums, __global float *y, __local float *near, settings given)
{
    int i = get_global_id(0);
    near[get_local_id(0)] = i < given.n ? sums[i] : 0;
    barrier(CLK_LOCAL_MEM_FENCE);
    if (i < given.n)
        y[i] += given.gain * near[get_local_id(0) ^ 1] + given.shift;
}
