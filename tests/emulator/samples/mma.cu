/* The helpers of sm75.kjh and sm80.kjh, each in a kernel of one warp. */
#pragma kjit include "mistakes.h"
#pragma kjit include "../../../templates/dialect/sm75.kjh"

/* Shared memory is 32 rows of 8 elements, each holding its own index. Lane l names row 31 - l. */
template <int N> INLINE void load_units(u32 *out, bool is_transposed)
{
    __shared__ ALIGNED(16) u16 rows[32][8];
    for (int i = 0; i < 8; i++)
        rows[threadIdx.x][i] = threadIdx.x * 8 + i;
    __syncwarp();
    u32 units[N], row = shared_address(rows[31 - threadIdx.x]);
    is_transposed ? ldmatrix_trans(units, row) : ldmatrix(units, row);
    for (int i = 0; i < N; i++)
        out[i * 32 + threadIdx.x] = units[i];
}

KERNEL(32) load_matrices(u32 *out, int count, int is_transposed)
{
    (count == 1 ? load_units<1> : count == 2 ? load_units<2> : load_units<4>)(out, is_transposed);
}

/* The products below fill their fragments element by element, in the terms of the PTX ISA's own tables.
 * `a` is 16 x k, `b` is k x 8, and `c` is 16 x 8, all row-major. */
#define GROUP ((int)threadIdx.x >> 2)
#define IN_GROUP ((int)threadIdx.x % 4)
#define C(i) c[(GROUP + ((i) < 2 ? 0 : 8)) * 8 + IN_GROUP * 2 + ((i) & 1)]

template <class T, class Sum> struct fragments {
    u32 a[4] = {}, b[2] = {};
    Sum sums[4], *c;

    __device__ fragments(Sum *matrix) : c(matrix)
    {
        for (int i = 0; i < 4; i++)
            sums[i] = C(i);
    }

    __device__ ~fragments()
    {
        for (int i = 0; i < 4; i++)
            C(i) = sums[i];
    }

    __device__ void put(u32 *registers, int i, T element)
    {
        registers[i * sizeof(T) / 4] |= (u32)element << i * sizeof(T) % 4 * 8;
    }
};

KERNEL(32) multiply_k8_f16(const float *a, const float *b, float *c, int)
{
    fragments<u16, f32> f(c);
    for (int i = 0; i < 4; i++)
        f.put(f.a, i, narrow_f16(a[(GROUP + (i < 2 ? 0 : 8)) * 8 + IN_GROUP * 2 + (i & 1)]));
    for (int i = 0; i < 2; i++)
        f.put(f.b, i, narrow_f16(b[(IN_GROUP * 2 + i) * 8 + GROUP]));
    mma_k8_f16(f.sums, f.a[0], f.a[1], f.b[0]);
}

#pragma kjit if arch >= 80
#pragma kjit include "../../../templates/dialect/sm80.kjh"

#pragma kjit for narrow in ["f16", "bf16"]
KERNEL(32) multiply_${narrow}(const float *a, const float *b, float *c, int mistake)
{
    fragments<u16, f32> f(c);
    for (int i = 0; i < 8; i++) {
        int row = GROUP + (i < 2 || (4 <= i && i < 6) ? 0 : 8), column = IN_GROUP * 2 + (i & 1) + (i < 4 ? 0 : 8);
        f.put(f.a, i, narrow_${narrow}(a[row * 16 + column]));
    }
    for (int i = 0; i < 4; i++)
        f.put(f.b, i, narrow_${narrow}(b[(IN_GROUP * 2 + (i & 1) + (i < 2 ? 0 : 8)) * 8 + GROUP]));
    if (mistake == SWAPS_FRAGMENTS)
        mma_${narrow}(f.sums, {f.a[0], f.a[2], f.a[1], f.a[3]}, f.b[0], f.b[1]);
    else
        mma_${narrow}(f.sums, f.a, f.b[0], f.b[1]);
}
#pragma kjit end

/* The low bits that are set here must be ignored. */
KERNEL(32) multiply_tf32(const float *a, const float *b, float *c, int)
{
    fragments<u32, f32> f(c);
    for (int i = 0; i < 4; i++)
        f.put(f.a, i, __float_as_uint(a[(GROUP + (i % 2 ? 8 : 0)) * 8 + IN_GROUP + (i < 2 ? 0 : 4)]) | 0x1fff);
    for (int i = 0; i < 2; i++)
        f.put(f.b, i, round_tf32(b[(IN_GROUP + 4 * i) * 8 + GROUP]));
    mma_tf32(f.sums, f.a, f.b[0], f.b[1]);
}

KERNEL(32) multiply_i8(const float *a, const float *b, float *c, int)
{
    fragments<u8, f32> f(c);
    for (int i = 0; i < 16; i++) {
        int row = GROUP + (i < 4 || (8 <= i && i < 12) ? 0 : 8), column = IN_GROUP * 4 + (i & 3) + (i < 8 ? 0 : 16);
        f.put(f.a, i, (i8)a[row * 32 + column]);
    }
    for (int i = 0; i < 8; i++)
        f.put(f.b, i, (i8)b[(IN_GROUP * 4 + (i & 3) + (i < 4 ? 0 : 16)) * 8 + GROUP]);
    i32 sums[4] = {(i32)f.sums[0], (i32)f.sums[1], (i32)f.sums[2], (i32)f.sums[3]};
    mma_i8(sums, f.a, f.b[0], f.b[1]);
    for (int i = 0; i < 4; i++)
        f.sums[i] = sums[i];
}

KERNEL(1) convert(u32 *out, float x)
{
    out[0] = pack_f16(x, 0);
    out[1] = pack_bf16(0, x);
    out[2] = round_tf32(x);
    out[3] = __float_as_uint(widen_f16(out[0]));
}

/* Copies 32 bytes in two groups, the first of them 16 bytes of which 5 are read. Writes all 32 after each wait. */
KERNEL(1) copy_in_groups(const u8 *from, uint4 *out, int mistake)
{
    __shared__ uint4 stage[2];
    u32 to = shared_address(stage);
    cp_async<16>(to, from, 5);
    cp_async_commit();
    cp_async<8>(to + 16, from + 16);
    cp_async<4>(to + 24, from + 24);
    cp_async<4>(to + 28, from + 4096, 0);
    cp_async_commit();

    if (mistake != DROPS_WAIT)
        cp_async_wait<1>();
    out[0] = stage[0], out[1] = stage[1];
    cp_async_wait<0>();
    out[2] = stage[0], out[3] = stage[1];
}
#pragma kjit end
