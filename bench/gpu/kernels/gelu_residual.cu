/* c = gelu(c + bias) + residual, in 16-byte accesses: what follows a library's product. It works in place, so that what
 * the product left in L2 is of use. */
#pragma kjit op gelu_residual
#pragma kjit size m
#pragma kjit size n
#pragma kjit option dtype = [bf16, f16, f32]
#pragma kjit in bias: dtype[n]
#pragma kjit in residual: dtype[m, n]
#pragma kjit inout c: dtype[m, n]
#pragma kjit let lanes = 16 // sizeof(dtype)
#pragma kjit let runs = m * n // lanes
#pragma kjit require n % lanes == 0 and runs < 2**31
#pragma kjit tune RUNS = [1, 2, 4]
#pragma kjit tune BACKWARDS = [0, 1] /* 1 starts where the product probably ended */
#pragma kjit include "numbers.kjh"

struct ALIGNED(16) run {
    item lane[${lanes}];
};

#pragma kjit launch gelu_residual(bias, residual, c) grid(cdiv(runs, 256 * RUNS)) block(256)
KERNEL(256) gelu_residual(const run *__restrict__ bias, const run *__restrict__ residual, run *__restrict__ c)
{
    u32 first = (BACKWARDS ? gridDim.x - 1 - blockIdx.x : blockIdx.x) * 256 * RUNS + threadIdx.x;
    run sums[RUNS], biases[RUNS], residuals[RUNS];
    UNROLL for (u32 r = 0, at = first; r < RUNS; r++, at += 256) {
        if (at < ${runs}) {
            sums[r] = c[at];
            biases[r] = bias[at % ${n // lanes}];
            residuals[r] = residual[at];
        }
    }
    UNROLL for (u32 r = 0, at = first; r < RUNS; r++, at += 256) {
        if (at < ${runs}) {
            UNROLL for (int i = 0; i < ${lanes}; i++) {
                f32 x = widen(sums[r].lane[i]) + widen(biases[r].lane[i]);
                sums[r].lane[i] = narrow(x / 2 * (1 + erff(x * (f32)${sqrt(0.5)})) + widen(residuals[r].lane[i]));
            }
            c[at] = sums[r];
        }
    }
}
