/* Uniform random values from -1 to 1, which depend only on the seed and the place. */
#pragma kjit op fill
#pragma kjit size n
#pragma kjit option dtype = [f32, f16, bf16]
#pragma kjit scalar seed: u32 = 0
#pragma kjit out y: dtype[n]
#pragma kjit include "numbers.kjh"

#pragma kjit launch fill(y, i64(n), seed) grid(cdiv(n, 256)) block(256)
KERNEL(256) fill(item *y, i64 n, u32 seed)
{
    i64 i = place_in_grid();
    u64 bits = (((u64)seed << 40) + i + 1) * 0x9e3779b97f4a7c15; /* SplitMix64 */
    bits = (bits ^ bits >> 30) * 0xbf58476d1ce4e5b9;
    bits = (bits ^ bits >> 27) * 0x94d049bb133111eb;
    if (i < n)
        y[i] = narrow((f32)(bits >> 40) / (1 << 23) - 1);
}
