/* The ceiling of memory: y is the sum of the rows of x. One row is a copy, two are a triad, and many are all but a pure
 * read. */
#pragma kjit op stream
#pragma kjit size rows
#pragma kjit size n
#pragma kjit option dtype = [f32]
#pragma kjit in x: f32[rows, n]
#pragma kjit out y: f32[n]
#pragma kjit bytes 4.0 * (rows + 1) * n
#pragma kjit require n % 1024 == 0
#pragma kjit tune LANES = [1, 4] default 4
#pragma kjit include "numbers.kjh"

struct ALIGNED(4 * LANES) run {
    f32 lane[LANES];
};

#pragma kjit launch stream(x, y) grid(n // LANES // 256) block(256)
KERNEL(256) stream(const run *__restrict__ x, run *__restrict__ y)
{
    run sum = x[place_in_grid()];
    UNROLL for (i64 row = 1; row < ${rows}; row++) {
        run next = x[row * ${n // LANES} + place_in_grid()];
        UNROLL for (int i = 0; i < LANES; i++)
            sum.lane[i] += next.lane[i];
    }
    y[place_in_grid()] = sum;
}
