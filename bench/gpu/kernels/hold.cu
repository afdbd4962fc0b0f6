/* Keeps a stream busy with one thread, for a time in proportion to `steps`. */
#pragma kjit op hold
#pragma kjit scalar steps: u32 = 1
#pragma kjit out y: u32[1]

#pragma kjit launch hold(y, steps) grid(1) block(1)
extern "C" __global__ void hold(unsigned *y, unsigned steps)
{
    unsigned x = steps;
    for (unsigned step = 0; step < steps; step++)
        x = x * x + step;
    *y = x;
}
