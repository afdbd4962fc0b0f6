/* C = A times B, in the shape of a Hopper gemm: a producer and two consumer warpgroups, and a ring of TMA stages. A
 * block does 128 rows and all 128 columns, and the two blocks of a cluster each fetch half of B for both.
 * The including file declares `narrow`, `a_major`, `b_major` and `mistake`. Every box is 64 x 64. */
#pragma kjit let wgmma_n = 128
#pragma kjit include "mistakes.h"
#pragma kjit include "../../../templates/dialect/sm75.kjh"
#pragma kjit include "../../../templates/dialect/sm80.kjh"
#pragma kjit include "../../../templates/dialect/sm90.kjh"
#pragma kjit include "../../../templates/dialect/wgmma.kjh"

enum { STAGES = 2, CLUSTER = 2, CONSUMER_WARPS = 8, BOX_BYTES = 64 * 128 };

struct storage {
    u8 a[STAGES][2][BOX_BYTES], b[STAGES][2][BOX_BYTES], c[2][2][BOX_BYTES];
    u64 full[STAGES], empty[STAGES];
};

#define AT(member) shared_address(&shared.member)

INLINE int2 corner(int major, int mn, int k) { return major == K_MAJOR ? make_int2(k, mn) : make_int2(mn, k); }

INLINE u64 operand(int major, u32 box, int step)
{
    return major == K_MAJOR ? wgmma_k_major(box + step * 32) : wgmma_mn_major(box + step * 2048, BOX_BYTES);
}

INLINE void produce(storage &shared, const tensor_map &a, const tensor_map &b, int tiles, int mistake)
{
    for (int tile = 0; tile < tiles; tile++) {
        int stage = tile % STAGES;
        mbarrier_wait(AT(empty[stage]), tile / STAGES % 2 ^ 1);
        mbarrier_arrive_expect(AT(full[stage]), (mistake == EXPECTS_TOO_MUCH ? 5 : 4) * BOX_BYTES);
        for (int half = 0; half < 2; half++) {
            int2 from = corner(${a_major}, blockIdx.x * 128 + half * 64, tile * 64);
            tma_load(AT(a[stage][half]), a, from.x, from.y, 0, AT(full[stage]));
        }
        int2 from = corner(${b_major}, cluster_rank() * 64, tile * 64);
        tma_load_multicast(AT(b[stage][cluster_rank()]), b, from.x, from.y, 0, AT(full[stage]), (1 << CLUSTER) - 1);
    }
}

INLINE void release(storage &shared, int tile)
{
    if (threadIdx.x % 32 < CLUSTER)
        mbarrier_arrive_at(AT(empty[tile % STAGES]), threadIdx.x % 32);
}

INLINE void consume(storage &shared, f32 (&d)[64], int half, int tiles, int mistake)
{
    for (int tile = 0; tile < tiles; tile++) {
        int stage = tile % STAGES;
        if (mistake != DROPS_FULL_WAIT || tile != 1)
            mbarrier_wait(AT(full[stage]), tile / STAGES % 2);
        if (mistake != DROPS_WGMMA_FENCE)
            wgmma_fence(d);
        UNROLL for (int step = 0; step < 4; step++)
            wgmma_${narrow}<${a_major}, ${b_major}>(d, operand(${a_major}, AT(a[stage][half]), step),
                                                    operand(${b_major}, AT(b[stage]), step), tile || step);
        wgmma_commit();
        if (mistake == RELEASES_EARLY)
            release(shared, tile);
        wgmma_wait<1>(d);
        if (mistake != RELEASES_EARLY && tile > 0)
            release(shared, tile - 1);
    }
    if (mistake != DROPS_WGMMA_WAIT)
        wgmma_wait<0>(d);
}

INLINE void store(storage &shared, const f32 (&d)[64], const tensor_map &c, int half, int mistake)
{
    int lane = threadIdx.x % 32, row = threadIdx.x / 32 % 4 * 16 + lane % 16;
    UNROLL for (int j = 0; j < 8; j++) {
        u32 units[4];
        UNROLL for (int i = 0; i < 4; i++)
            units[i] = pack_f16(d[8 * j + 2 * i], d[8 * j + 2 * i + 1]);
        stmatrix(AT(c[half][j / 4]) + swizzle_128(row, j % 4 * 32 + lane / 16 * 16), units);
    }
    if (mistake != DROPS_PROXY_FENCE)
        fence_async_proxy();
    if (mistake != DROPS_BARRIER)
        barrier_sync(1 + half, 128);
    if (threadIdx.x % 128 == 0) {
        for (int box = 0; box < 2; box++)
            tma_store(c, box * 64, blockIdx.x * 128 + half * 64, 0, AT(c[half][box]));
        tma_store_commit();
        if (mistake != DROPS_STORE_WAIT)
            tma_store_wait<0>();
    }
}

extern "C" __global__ void __launch_bounds__(384, 1)
    gemm(const __grid_constant__ tensor_map a, const __grid_constant__ tensor_map b,
         const __grid_constant__ tensor_map c, int tiles)
{
    const int mistake = ${mistake};
    extern __shared__ ALIGNED(1024) storage dynamic[];
    storage &shared = dynamic[0];
    if (threadIdx.x == 0) {
        for (int stage = 0; stage < STAGES; stage++) {
            mbarrier_init(AT(full[stage]), 1);
            mbarrier_init(AT(empty[stage]), CLUSTER * CONSUMER_WARPS);
        }
        if (mistake != DROPS_INIT_FENCE)
            mbarrier_fence_init();
    }
    mistake == DROPS_FIRST_CLUSTER_SYNC ? __syncthreads() : cluster_meet();

    if (threadIdx.x < 128) {
        lower_registers<40>();
        if (threadIdx.x == 0)
            produce(shared, a, b, tiles, mistake);
    } else {
        raise_registers<mistake == CLAIMS_TOO_MANY_REGISTERS ? 240 : 232>();
        f32 d[64];
        consume(shared, d, threadIdx.x / 128 - 1, tiles, mistake);
        store(shared, d, c, threadIdx.x / 128 - 1, mistake);
    }
    if (mistake != DROPS_LAST_CLUSTER_SYNC)
        cluster_meet();
}
