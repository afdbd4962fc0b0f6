/* The ceiling of wgmma: two warpgroups keep multiplying the same random bf16 tiles in shared memory. The result is that
 * of a single step, as in fma.cu. */
#pragma kjit op wgmma
#pragma kjit size blocks
#pragma kjit size steps
#pragma kjit option dtype = [bf16]
#pragma kjit let wgmma_n = 256
#pragma kjit let tile_bytes = (64 + wgmma_n) * 128
#pragma kjit in x: bf16[64 + wgmma_n, 64]
#pragma kjit out y: f32[blocks, 256]
#pragma kjit flops 2.0 * blocks * 2 * steps * 64 * wgmma_n * 64
#pragma kjit include "numbers.kjh"
#pragma kjit include "../../../templates/dialect/sm75.kjh"
#pragma kjit include "../../../templates/dialect/sm80.kjh"
#pragma kjit include "../../../templates/dialect/sm90.kjh"
#pragma kjit include "../../../templates/dialect/wgmma.kjh"

#pragma kjit launch multiply(x, y, i32(steps)) grid(blocks) block(256) shared(tile_bytes)
CROWDED_KERNEL(256, 1) multiply(const bits128 *x, f32 *y, int steps)
{
    extern __shared__ ALIGNED(1024) bits128 tiles[];
    for (int i = threadIdx.x; i < ${tile_bytes // 16}; i += 256)
        tiles[i] = x[i];
    fence_async_proxy();
    __syncthreads();

    u32 a = shared_address(tiles), b = a + 64 * 128;
    f32 d[${wgmma_n // 2}] = {}, total = 0;
    NO_UNROLL for (int step = 0; step < steps; step++) {
        wgmma_fence(d);
        UNROLL for (int byte = 0; byte < 128; byte += 32)
            wgmma_bf16<K_MAJOR, K_MAJOR>(d, wgmma_k_major(a + byte), wgmma_k_major(b + byte), true);
        wgmma_commit();
        wgmma_wait<0>(d); /* the other warpgroup fills the gap */
    }
    UNROLL for (int i = 0; i < ${wgmma_n // 2}; i++)
        total += d[i];
    y[place_in_grid()] = total / steps;
}
