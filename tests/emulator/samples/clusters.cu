/* The helpers of sm90.kjh, each in a small kernel. */
#pragma kjit include "../../../templates/dialect/sm75.kjh"
#pragma kjit include "../../../templates/dialect/sm90.kjh"

/* Each block writes its rank, and the index that the next block of its cluster left in shared memory. */
KERNEL(32) ask_neighbour(int *out, int cluster_size)
{
    __shared__ int own;
    own = blockIdx.x;
    cluster_sync();
    out[2 * blockIdx.x] = cluster_rank();
    out[2 * blockIdx.x + 1] = *cluster_pointer(&own, (cluster_rank() + 1) % cluster_size);
    cluster_sync();
}

extern "C" __global__ void __cluster_dims__(2, 1, 1) come_in_pairs(int *out) { out[blockIdx.x] = cluster_rank(); }

/* Loads a box of 2048 bytes, writes out shared memory as it is, and stores the box in a second tensor. */
KERNEL(1)
move_box(const __grid_constant__ tensor_map from, const __grid_constant__ tensor_map to, int3 corner, u8 *out)
{
    __shared__ ALIGNED(1024) u8 box[2048];
    __shared__ u64 mbarrier;
    u32 loaded = shared_address(&mbarrier);
    mbarrier_init(loaded, 2);
    mbarrier_fence_init();
    mbarrier_wait(loaded, 1);

    tma_prefetch_map(from);
    mbarrier_arrive_expect(loaded, sizeof box);
    tma_load(shared_address(box), from, corner.x, corner.y, corner.z, loaded);
    mbarrier_arrive(loaded);
    mbarrier_wait(loaded, 0);
    for (int i = 0; i < sizeof box; i++)
        out[i] = box[i];

    tma_store(to, 8, 1, 0, shared_address(box));
    tma_store_commit();
    tma_store_wait<0>();
}

/* The inverse of load_matrices in mma.cu: each half of a register holds its own index. Lane l names row 31 - l. */
template <int N> INLINE void store_units(u16 *out, bool is_transposed)
{
    __shared__ ALIGNED(16) u16 rows[32][8];
    u32 units[N], row = shared_address(rows[31 - threadIdx.x]);
    for (int i = 0; i < N; i++)
        units[i] = (i * 32 + threadIdx.x) * 0x20002 + 0x10000;
    is_transposed ? stmatrix_trans(row, units) : stmatrix(row, units);
    __syncwarp();
    for (int i = 0; i < 8; i++)
        out[threadIdx.x * 8 + i] = rows[threadIdx.x][i];
}

KERNEL(32) store_matrices(u16 *out, int count, int is_transposed)
{
    (count == 1 ? store_units<1> : count == 2 ? store_units<2> : store_units<4>)(out, is_transposed);
}
