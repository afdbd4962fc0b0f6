/* The ceiling of mma.sync: independent chains of products of random f16 fragments. The result is that of a single step,
 * as in fma.cu. */
#pragma kjit op mma
#pragma kjit size blocks
#pragma kjit size steps
#pragma kjit option dtype = [f16]
#pragma kjit let chains = 8
#pragma kjit in x: f16[256, 2 * (4 + 2 * chains)]
#pragma kjit out y: f32[blocks, 256]
#pragma kjit flops 2.0 * blocks * (256 // 32) * steps * chains * 16 * 8 * 16
#pragma kjit include "numbers.kjh"
#pragma kjit include "../../../templates/dialect/sm75.kjh"
#pragma kjit if arch >= 80
#pragma kjit include "../../../templates/dialect/sm80.kjh"
#pragma kjit end

struct fragments {
    u32 a[4], b[${chains}][2];
};

#pragma kjit launch multiply(x, y, i32(steps)) grid(blocks) block(256)
KERNEL(256) multiply(const fragments *x, f32 *y, int steps)
{
    fragments own = x[threadIdx.x];
    f32 c[${chains}][4] = {}, total = 0;
    for (int step = 0; step < steps; step++) {
        UNROLL for (int i = 0; i < ${chains}; i++) {
#pragma kjit if arch >= 80
            mma_f16(c[i], own.a, own.b[i][0], own.b[i][1]);
#pragma kjit else
            mma_k8_f16(c[i], own.a[0], own.a[1], own.b[i][0]);
            mma_k8_f16(c[i], own.a[2], own.a[3], own.b[i][1]);
#pragma kjit end
        }
    }
    UNROLL for (int i = 0; i < ${chains} * 4; i++)
        total += c[i / 4][i % 4];
    y[place_in_grid()] = total / steps;
}
