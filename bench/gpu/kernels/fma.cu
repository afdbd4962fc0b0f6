/* The ceiling of f32 arithmetic: independent chains of multiply-adds in registers. Each step adds the same products, so
 * the result, which is their mean, is that of a single step. */
#pragma kjit op fma
#pragma kjit size blocks
#pragma kjit size steps
#pragma kjit option dtype = [f32]
#pragma kjit let chains = 16
#pragma kjit let repeats = 16
#pragma kjit in x: f32[256, chains + 1]
#pragma kjit out y: f32[blocks, 256]
#pragma kjit flops 2.0 * blocks * 256 * steps * repeats * chains
#pragma kjit include "numbers.kjh"

#pragma kjit launch multiply_add(x, y, i32(steps)) grid(blocks) block(256)
KERNEL(256) multiply_add(const f32 *x, f32 *y, int steps)
{
    enum { CHAINS = ${chains} };
    f32 factors[CHAINS + 1], sums[CHAINS] = {}, total = 0;
    UNROLL for (int i = 0; i <= CHAINS; i++)
        factors[i] = x[threadIdx.x * (CHAINS + 1) + i];
    NO_UNROLL for (int step = 0; step < steps; step++) {
        UNROLL for (int i = 0; i < ${repeats} * CHAINS; i++)
            sums[i % CHAINS] = fmaf(factors[CHAINS], factors[i % CHAINS], sums[i % CHAINS]);
    }
    UNROLL for (int i = 0; i < CHAINS; i++)
        total += sums[i];
    y[place_in_grid()] = total / steps;
}
